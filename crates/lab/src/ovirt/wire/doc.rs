//! A tree of fields addressed by dotted paths: a checked request body, or a VM's settings.

use serde_json::{Map, Value};
use uuid::Uuid;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Doc(pub Value);

impl Doc {
    pub fn get(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(&self.0, |value, name| value.get(name))
    }

    pub fn has(&self, path: &str) -> bool {
        self.get(path).is_some()
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path)?.as_str()
    }

    pub fn number(&self, path: &str) -> Option<u64> {
        self.get(path)?.as_u64()
    }

    pub fn flag(&self, path: &str) -> Option<bool> {
        self.get(path)?.as_bool()
    }

    pub fn is_true(&self, path: &str) -> bool {
        self.flag(path) == Some(true)
    }

    pub fn id(&self, path: &str) -> Option<Uuid> {
        self.text(path)?.parse().ok()
    }

    pub fn child(&self, path: &str) -> Option<Self> {
        self.get(path).cloned().map(Self)
    }

    pub fn list(&self, path: &str) -> Vec<Self> {
        self.get(path).and_then(Value::as_array).into_iter().flatten().cloned().map(Self).collect()
    }

    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        let slot = path.split('.').fold(&mut self.0, |parent, name| {
            if !parent.is_object() {
                *parent = Value::Object(Map::new());
            }
            &mut parent[name]
        });
        *slot = value.into();
    }

    pub fn remove(&mut self, path: &str) {
        let mut names = path.split('.');
        let last = names.next_back();
        let parent = names.try_fold(&mut self.0, |value, name| value.get_mut(name));
        if let (Some(Value::Object(parent)), Some(last)) = (parent, last) {
            parent.remove(last);
        }
    }

    /// Makes `path` what it is in `source`, even if that is absent.
    pub fn copy_from(&mut self, source: &Self, path: &str) {
        match source.get(path) {
            Some(value) => self.set(path, value.clone()),
            None => self.remove(path),
        }
    }

    /// Lays `other` over this, field by field. Lists are replaced whole.
    pub fn merge(&mut self, other: &Self) {
        fn merge(base: &mut Value, over: &Value) {
            match (base, over) {
                (Value::Object(base), Value::Object(over)) => {
                    over.iter().for_each(|(name, value)| merge(base.entry(name).or_insert(Value::Null), value));
                }
                (base, over) => *base = over.clone(),
            }
        }
        merge(&mut self.0, &other.0);
    }
}
