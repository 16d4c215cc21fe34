//! An XML file as a flat list of elements, which is all that MMI's and ELAN's files need.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::text::read_text;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// An element, without its children, which follow it in the list.
pub(super) struct Element {
    pub name: String,
    /// Its own text, with a space in place of each entity.
    pub text: String,
    attributes: Vec<(String, String)>,
}

impl Element {
    fn new(start: &BytesStart) -> Result<Self> {
        let mut attributes = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute?;
            attributes.push((
                attribute.key.0.to_owned(),
                attribute
                    .normalized_value(XmlVersion::default())?
                    .into_owned(),
            ));
        }
        Ok(Self {
            name: start.name().0.to_owned(),
            text: String::new(),
            attributes,
        })
    }

    /// An attribute's value; empty if it is not there.
    pub fn attribute(&self, name: &str) -> &str {
        self.attributes
            .iter()
            .find(|(key, _)| key == name)
            .map_or("", |(_, value)| value.trim())
    }
}

/// The elements of a file, in the order in which they open.
pub(super) fn elements(path: &Path) -> Result<Vec<Element>> {
    let text = read_text(path)?;
    let mut reader = Reader::from_str(&text);
    let (mut elements, mut open) = (Vec::<Element>::new(), Vec::new());
    let mut read = || loop {
        match (reader.read_event()?, open.last().copied()) {
            (Event::Start(start), _) => {
                open.push(elements.len());
                elements.push(Element::new(&start)?);
            }
            (Event::Empty(start), _) => elements.push(Element::new(&start)?),
            (Event::End(_), _) => drop(open.pop()),
            (Event::Text(text), Some(parent)) => elements[parent].text.push_str(&text),
            (Event::CData(text), Some(parent)) => elements[parent].text.push_str(&text),
            (Event::GeneralRef(_), Some(parent)) => elements[parent].text.push(' '),
            (Event::Eof, _) => {
                ensure!(open.is_empty(), "it is cut short");
                return Ok(());
            }
            _ => {}
        }
    };
    read().with_context(|| {
        let line = text
            .bytes()
            .take(reader.buffer_position() as usize)
            .filter(|&byte| byte == b'\n')
            .count()
            + 1;
        format!("{}, line {line}: not well-formed XML", path.display())
    })?;
    Ok(elements)
}
