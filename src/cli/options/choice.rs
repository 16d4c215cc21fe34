//! Values that are one of an enum's variants.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

/// Reads a variant by one of its names. Its documentation is its help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: EnumMessage + VariantArray + Copy + Send + Sync,
{
    let possible = |variant: &T| {
        let (name, aliases) = variant
            .get_serializations()
            .split_last()
            .expect("a variant has a name");
        PossibleValue::new(name)
            .aliases(aliases)
            .help(variant.get_documentation().unwrap_or_default())
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(possible)).map(move |text| {
        let found = T::VARIANTS
            .iter()
            .find(|variant| possible(variant).matches(&text, true));
        *found.expect("the parser has checked the name")
    })
}
