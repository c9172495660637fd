//! The attributes that these resources have in common, and the macro that adds them to a schema.

use glebe_tfplugin::{Attr, Block, block};

use crate::changes::Changes;

block! {
    /// Time limits.
    pub struct Timeouts {
        /// For creating it. Defaults to 1 hour.
        optional create: String,
        /// For changing it. Defaults to 1 hour.
        optional update: String,
        /// For deleting it. Defaults to 1 hour.
        optional delete: String,
    }
}

/// A resource that lacks one of these reads as unprotected, and without time limits of its own.
#[derive(Clone, Default)]
pub(crate) struct Common {
    pub id: Attr<String>,
    pub site: Attr<String>,
    pub planned_changes: Attr<Changes>,
    pub delete_protected: Attr<bool>,
    pub platform: Attr<String>,
    pub timeouts: Attr<Timeouts>,
}

/// Implemented by [`model!`].
pub(crate) trait Schema: Block {
    /// The attribute that tells one object from another.
    const KEY: &'static str;

    fn key(&self) -> &Attr<String>;

    fn with_key(self, key: &str) -> Self;

    fn common(&self) -> Common;

    fn with_common(self, common: Common) -> Self;

    /// Gives what the platform decides and the user left out its `prior` value, or else makes it unknown.
    fn completed(self, prior: Option<&Self>) -> Self;

    /// The attribute that holds an argument of the spec.
    fn locate(&self, argument: &str) -> String;
}

/// Declares a resource's schema, which gains the attributes of [`Common`]. Those that guard data come with `guarded`.
///
/// `decided` lists what the platform may decide, and `references` the pairs that give one object by name and by id.
macro_rules! model {
    ($(#[doc = $doc:expr])* guarded struct $name:ident { $($fields:tt)* } $($rest:tt)*) => {
        crate::object::model! {
            @declare [delete_protected, platform, timeouts]
            $(#[doc = $doc])*
            $name {
                $($fields)*
                /// While true, the default, destroying and replacing are refused. Lifting it takes an apply of its own.
                optional_computed delete_protected: bool,
                /// The kind of site that it is on.
                computed platform: String,
                /// Time limits, such as `"90s"`, `"10m"` or `"1h30m"`.
                block timeouts: crate::object::Timeouts,
            }
            $($rest)*
        }
    };
    ($(#[doc = $doc:expr])* pub struct $name:ident { $($fields:tt)* } $($rest:tt)*) => {
        crate::object::model! { @declare [] $(#[doc = $doc])* $name { $($fields)* } $($rest)* }
    };
    (
        @declare [$($extra:ident),*] $(#[doc = $doc:expr])* $name:ident { $($fields:tt)* }
        key $key:ident
        decided [$($decided:ident),*]
        $(references [$(($by_name:ident, $by_id:ident)),+])?
    ) => {
        glebe_tfplugin::block! {
            $(#[doc = $doc])*
            pub struct $name {
                $($fields)*
                /// The platform's id.
                computed id: String,
                /// Which site it is on.
                computed site: String,
                /// What this plan will do, by impact. Empty after a refresh.
                computed planned_changes: crate::changes::Changes,
            }
        }

        impl crate::object::Schema for $name {
            const KEY: &'static str = stringify!($key);

            fn key(&self) -> &glebe_tfplugin::Attr<String> {
                &self.$key
            }

            fn with_key(self, key: &str) -> Self {
                Self { $key: key.into(), ..self }
            }

            fn common(&self) -> crate::object::Common {
                let Self { id, site, planned_changes, $($extra,)* .. } = self.clone();
                let unguarded = crate::object::Common { id, site, planned_changes, delete_protected: false.into(), ..Default::default() };
                crate::object::Common { $($extra,)* ..unguarded }
            }

            fn with_common(self, common: crate::object::Common) -> Self {
                let crate::object::Common { id, site, planned_changes, $($extra,)* .. } = common;
                Self { id, site, planned_changes, $($extra,)* ..self }
            }

            fn completed(mut self, prior: Option<&Self>) -> Self {
                let Some(prior) = prior else {
                    crate::values::leave_open!(self, [id, site $(, $decided)* $($(, $by_name, $by_id)+)?]);
                    return self;
                };
                crate::values::inherit!(self, prior, [id, site $(, $decided)*]);
                $($(
                    (self.$by_name, self.$by_id) =
                        crate::values::plan_reference((self.$by_name, self.$by_id), (&prior.$by_name, &prior.$by_id));
                )+)?
                self
            }

            fn locate(&self, argument: &str) -> String {
                match argument {
                    $($(stringify!($by_name) => crate::report::reference_argument(argument, &self.$by_name, &self.$by_id),)+)?
                    other => other.into(),
                }
            }
        }
    };
}

pub(crate) use model;
