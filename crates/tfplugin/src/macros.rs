//! The macros that turn one declaration into a struct, its schema and its codec, so that the three cannot disagree.

/// Declares the body of a block: a resource, a data source, the provider's configuration or a nested block.
///
/// Doc comments become descriptions. Each field starts with its mode:
///
/// | Declaration | Field type | Meaning |
/// |---|---|---|
/// | `required`, `optional`, `optional_computed`, `computed` `name: T` | `Attr<T>` | See [`Mode`](crate::schema::Mode) |
/// | `sensitive name: T` | `Attr<T>` | Optional; hidden in output and in `Debug` |
/// | `write_only name: T` | `Attr<T>` | Also always null in plans and state |
/// | `block name: B` | `Attr<B>` | A nested block that appears at most once |
/// | `blocks name: B` | `Attr<Vec<B>>` | A list of nested blocks; null is sent as an empty list |
///
/// ```ignore
/// block! {
///     /// A virtual machine.
///     pub struct Machine {
///         /// Unique within the site.
///         required name: String,
///         /// Its disks.
///         blocks disk: Disk,
///     }
/// }
/// ```
#[macro_export]
macro_rules! block {
    ($(
        $(#[doc = $doc:expr])*
        $vis:vis struct $name:ident {
            $( $(#[doc = $field_doc:expr])* $mode:ident $field:ident : $ty:ty ),* $(,)?
        }
    )+) => {$(
        $crate::__record! {
            $(#[doc = $doc])*
            $vis struct $name { $( $(#[doc = $field_doc])* $mode $field: $ty ),* }
        }

        impl $crate::Block for $name {
            fn schema() -> $crate::schema::BlockSchema {
                $crate::macro_support::block_schema(&[$($doc),*], [$(
                    $crate::__field!(schema $mode $ty, $crate::__field!(name $field), &[$($field_doc),*])
                ),*])
            }

            // A block without computed attributes uses no argument.
            #[allow(unused_variables)]
            fn complete(&mut self, base: Option<&Self>) {
                $( $crate::__field!(complete $mode self.$field, base.map(|base| &base.$field)); )*
            }
        }
    )+};
}

/// Declares the type of an object-valued attribute. A field `name: T` has the type `Attr<T>`.
#[macro_export]
macro_rules! object {
    ($(
        $(#[doc = $doc:expr])*
        $vis:vis struct $name:ident {
            $( $(#[doc = $field_doc:expr])* $field:ident : $ty:ty ),* $(,)?
        }
    )+) => {$(
        $crate::__record! {
            $(#[doc = $doc])*
            $vis struct $name { $( $(#[doc = $field_doc])* optional $field: $ty ),* }
        }
    )+};
}

/// What blocks and objects share: the struct, its `Debug` and its codec.
#[doc(hidden)]
#[macro_export]
macro_rules! __record {
    (
        $(#[doc = $doc:expr])*
        $vis:vis struct $name:ident { $( $(#[doc = $field_doc:expr])* $mode:ident $field:ident : $ty:ty ),* }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Default, PartialEq)]
        $vis struct $name {
            $( $(#[doc = $field_doc])* pub $field: $crate::__field!(type $mode $ty), )*
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(stringify!($name))
                    $( .field($crate::__field!(name $field), &$crate::__field!(debug $mode &self.$field)) )*
                    .finish()
            }
        }

        // A struct without fields uses none of the arguments.
        #[allow(unused_variables, unused_mut)]
        impl $crate::Codec for $name {
            fn value_type() -> $crate::schema::Type {
                $crate::schema::Type::Object(vec![$(
                    $crate::macro_support::object_field::<$crate::__field!(type $mode $ty)>(
                        $crate::__field!(name $field),
                        &[$($field_doc),*],
                    )
                ),*])
            }

            fn decode(value: &$crate::codec::Value<'_>) -> ::std::result::Result<Self, $crate::codec::DecodeError> {
                let members = $crate::macro_support::Members::of(value)?;
                Ok(Self { $( $field: members.decode($crate::__field!(name $field))?, )* })
            }

            fn encode(&self, target: $crate::codec::Target) -> $crate::codec::Value<'_> {
                $crate::codec::Value::Map(vec![$(
                    ($crate::__field!(name $field).into(), $crate::__field!(encode $mode &self.$field, target))
                ),*])
            }

            fn is_wholly_known(&self) -> bool {
                true $( && $crate::Codec::is_wholly_known(&self.$field) )*
            }

            fn fill_from(&mut self, source: &Self) {
                $( $crate::Codec::fill_from(&mut self.$field, &source.$field); )*
            }
        }
    };
}

/// Everything that depends on a field's mode.
#[doc(hidden)]
#[macro_export]
macro_rules! __field {
    (name $field:ident) => { const { $crate::macro_support::unraw(stringify!($field)) } };

    (type blocks $ty:ty) => { $crate::Attr<::std::vec::Vec<$ty>> };
    (type $mode:ident $ty:ty) => { $crate::Attr<$ty> };

    (debug sensitive $value:expr) => { $crate::macro_support::hide($value) };
    (debug write_only $value:expr) => { $crate::macro_support::hide($value) };
    (debug $mode:ident $value:expr) => { $value };

    (encode write_only $value:expr, $target:expr) => { $crate::codec::Value::Nil };
    (encode blocks $value:expr, $target:expr) => { $crate::macro_support::encode_blocks($value, $target) };
    (encode $mode:ident $value:expr, $target:expr) => { $crate::Codec::encode($value, $target) };

    (complete optional_computed $value:expr, $base:expr) => { $crate::__field!(complete computed $value, $base) };
    (complete computed $value:expr, $base:expr) => {
        if $value.is_null() {
            $value = $base.cloned().unwrap_or($crate::Attr::Unknown);
        }
    };
    (complete $mode:ident $value:expr, $base:expr) => {};

    (schema block $ty:ty, $name:expr, $doc:expr) => {
        $crate::macro_support::nested::<$ty>($name, $doc, $crate::schema::Nesting::Single)
    };
    (schema blocks $ty:ty, $name:expr, $doc:expr) => {
        $crate::macro_support::nested::<$ty>($name, $doc, $crate::schema::Nesting::List)
    };
    (schema $mode:ident $ty:ty, $name:expr, $doc:expr) => {
        $crate::macro_support::attribute::<$ty>($name, $doc, $crate::__field!(mode $mode))
    };

    (mode required) => { $crate::schema::Mode::Required };
    (mode optional) => { $crate::schema::Mode::Optional };
    (mode optional_computed) => { $crate::schema::Mode::OptionalComputed };
    (mode computed) => { $crate::schema::Mode::Computed };
    (mode sensitive) => { $crate::schema::Mode::Sensitive };
    (mode write_only) => { $crate::schema::Mode::WriteOnly };
}
