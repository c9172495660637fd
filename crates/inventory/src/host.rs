//! One host of an inventory, and its variables.

use std::fmt;

use crate::value::Form;
use crate::{Connection, Diagnostic, Inventory, Key, Origin, Value, connection, jinja};

/// A host, borrowed from its inventory.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub(crate) inventory: &'a Inventory,
    pub(crate) index: usize,
}

impl<'a> Host<'a> {
    /// Its name in the inventory.
    pub fn name(&self) -> &'a str {
        self.inventory.contents.roster.host_name(self.index)
    }

    /// The inventory that it is in.
    pub fn inventory(&self) -> &'a Inventory {
        self.inventory
    }

    /// Where the inventory first mentions it.
    pub fn origin(&self) -> &'a Origin {
        &self.inventory.contents.roster.hosts[self.index].origin
    }

    /// The key of each variable's winning definition.
    pub fn variable_names(&self) -> Vec<&'a Key> {
        self.inventory.contents.roster.variable_names(self.index)
    }

    /// The value of a variable, with every template in it evaluated and every `!vault` scalar decrypted.
    pub fn get(&self, name: &str) -> Result<Option<Value>, Diagnostic> {
        let contents = &self.inventory.contents;
        contents.roster.variable(self.index, name).map(|value| jinja::resolve(contents, self.index, value)).transpose()
    }

    /// The encrypted text of a variable that is a `!vault` scalar, or that is just `{{ name }}` of one.
    pub fn vault_text(&self, name: &str) -> Option<&'a str> {
        let written = |name: &str| self.inventory.contents.roster.variable(self.index, name)?.as_scalar();
        let mut scalar = written(name)?;
        if scalar.form == Form::Template {
            scalar = written(scalar.text().strip_prefix("{{")?.strip_suffix("}}")?.trim())?;
        }
        (scalar.form == Form::Encrypted).then(|| scalar.text())
    }

    /// How to reach it, from the `ansible_*` variables.
    pub fn connection(&self) -> Result<Connection, Vec<Diagnostic>> {
        connection::read(*self)
    }
}

impl fmt::Debug for Host<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Host").field(&self.name()).finish()
    }
}
