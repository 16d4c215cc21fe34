//! A face's output: each value's name, type, unit and meaning.
//!
//! The tables, JSON, bus messages, OSC, LSL and the manual's list of columns all follow from
//! [`FIELDS`], so a new column is one entry there.

use std::collections::BTreeMap;

use crate::facs::{Au, Expression};
use crate::jpml::OutputSpec;
use crate::measure::FaceRecord;
use crate::settings::Settings;
use crate::shape::Rect;
use crate::temporal::Reading;

/// The `status` of a picture with no face.
pub const NO_FACE: &str = "no_face";

/// What a field is about. It says how many columns the field has, and how nested formats group them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Face,
    Box,
    Pose,
    /// A column for each AU.
    Au,
    /// One column, if the model scores closed eyes.
    Blink,
    /// A column for each AU that has a left-right difference.
    Asymmetry,
    /// A column for each expression.
    Expressions,
    /// One column, if anyone is named.
    Name,
}

/// A field's type, and how to read it for the AU or expression at some position.
#[derive(Clone, Copy)]
pub enum Reader {
    Count(fn(&Row, usize) -> Option<u32>),
    /// With the decimal places that text formats give it.
    Number(u32, fn(&Row, usize) -> Option<f32>),
    Flag(fn(&Row, usize) -> Option<bool>),
    Text(for<'a> fn(&Row<'a>, usize) -> Option<&'a str>),
}

/// One value of one face.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Count(u32),
    Number { value: f32, places: u32 },
    Flag(bool),
    Text(&'a str),
}

/// One kind of column.
pub struct Field {
    /// `{}` stands for the AU or expression.
    pub name: &'static str,
    pub group: Group,
    pub unit: &'static str,
    pub meaning: &'static str,
    pub reader: Reader,
}

/// One face in one picture.
pub struct Row<'a> {
    face: &'a FaceRecord,
    reading: Option<&'a Reading>,
    bounds: Rect,
    schema: &'a Schema,
}

const fn field(
    name: &'static str,
    group: Group,
    unit: &'static str,
    reader: Reader,
    meaning: &'static str,
) -> Field {
    Field {
        name,
        group,
        unit,
        meaning,
        reader,
    }
}

/// In the order of the columns. Neighbours in one group take turns for each AU.
#[rustfmt::skip]
pub static FIELDS: &[Field] = {
    use Reader::{Count, Flag, Number, Text};
    &[
        field("face", Group::Face, "number", Count(|row, _| Some(row.face.number)),
            "The person's number, from 0"),
        field("status", Group::Face, "", Text(|row, _| Some(row.reading.map_or("unreliable", |_| "ok"))),
            "`ok`, `no_face` or `unreliable`. AU and expression cells are filled only when `ok`"),
        field("reason", Group::Face, "", Text(|row, _| Some(row.face.scores.as_ref().err()?.name())),
            "Why a face is `unreliable`"),
        field("confidence", Group::Face, "probability", Number(3, |row, _| Some(row.face.confidence)),
            "That the landmarks sit on a face"),
        field("x", Group::Box, "pixels", Number(1, |row, _| Some(row.bounds.min.x)),
            "The left edge of the box around the landmarks, in the upright picture"),
        field("y", Group::Box, "pixels", Number(1, |row, _| Some(row.bounds.min.y)),
            "The box's top edge, at the brows"),
        field("width", Group::Box, "pixels", Number(1, |row, _| Some(row.bounds.size().x)),
            "The box's width"),
        field("height", Group::Box, "pixels", Number(1, |row, _| Some(row.bounds.size().y)),
            "The box's height, down to the chin"),
        field("yaw", Group::Pose, "degrees", Number(1, |row, _| Some(row.face.pose.yaw)),
            "Positive towards the picture's left"),
        field("pitch", Group::Pose, "degrees", Number(1, |row, _| Some(row.face.pose.pitch)),
            "Positive downwards"),
        field("roll", Group::Pose, "degrees", Number(1, |row, _| Some(row.face.pose.roll)),
            "Positive clockwise"),
        field("{}_p", Group::Au, "probability", Number(4, |row, au| Some(row.reading?.aus[au].probability)),
            "That the AU is present"),
        field("{}_r", Group::Au, "intensity", Number(3, |row, au| Some(row.reading?.aus[au].intensity)),
            "From 0 to 5. It is at least 1 exactly when `_c` is 1, and continuous below that"),
        field("{}_c", Group::Au, "boolean", Flag(|row, au| Some(row.reading?.aus[au].present)),
            "1 inside the AU's events. For a still, 1 above the AU's threshold"),
        field("AU45_c", Group::Blink, "boolean", Flag(|row, _| row.schema.marks_blinks.then_some(row.reading?.blink)),
            "1 during a blink. Empty for a still and with `--causal`, where every closure sets `AU43_c`"),
        field("{}_lr", Group::Asymmetry, "intensity", Number(2, |row, au| Some(row.reading?.asymmetries[au])),
            "The intensity on the subject's left less that on their right"),
        field("expression", Group::Face, "", Text(|row, _| Some(row.reading?.expression?.0.name())),
            "`anger`, `contempt`, `disgust`, `fear`, `happy`, `sadness`, `surprise` or `neutral`"),
        field("p_{}", Group::Expressions, "probability", Number(4, |row, at| Some(row.reading?.expression?.1[at])),
            "Of each expression"),
        field("name", Group::Name, "", Text(|row, _| Some(row.schema.names.get(&row.face.number)?)),
            "The name that `--name` gave the person. Without that option, there is no such column"),
    ]
};

/// A field, for one AU or expression if its group has several.
pub struct Column {
    pub name: String,
    pub field: &'static Field,
    /// The AU or expression, such as `AU12`, and its position in a [`Reading`].
    pub subject: String,
    pub position: usize,
    /// What formats that nest it under its subject call it, such as `p`.
    pub key: &'static str,
}

/// The columns of one model under one set of settings.
pub struct Schema {
    pub columns: Vec<Column>,
    /// The AUs of a [`Reading`].
    pub aus: Vec<Au>,
    pub names: BTreeMap<u32, String>,
    marks_blinks: bool,
}

impl Schema {
    /// The columns of a video.
    pub fn new(spec: &OutputSpec, settings: &Settings) -> Self {
        let aus: Vec<Au> = spec.aus().map(|(_, au)| au).collect();
        let mut columns = Vec::new();
        for fields in FIELDS.chunk_by(|one, next| one.group == next.group) {
            let subjects: Vec<String> = match fields[0].group {
                Group::Au => aus.iter().map(Au::to_string).collect(),
                Group::Asymmetry => spec.asymmetries().map(|(_, au)| au.to_string()).collect(),
                Group::Expressions => Expression::ALL.map(|it| it.to_string()).into(),
                Group::Blink if !aus.contains(&Au::EYES_CLOSED) => Vec::new(),
                Group::Name if settings.names.is_empty() => Vec::new(),
                _ => vec![String::new()],
            };
            for ((position, subject), field) in
                itertools::iproduct!(subjects.into_iter().enumerate(), fields)
            {
                columns.push(Column {
                    key: field.name.trim_start_matches("{}_"),
                    name: field.name.replace("{}", &subject),
                    field,
                    subject,
                    position,
                });
            }
        }
        Self {
            columns,
            aus,
            names: settings.names.clone(),
            marks_blinks: settings.mode.marks_blinks(spec),
        }
    }

    /// The columns of stills, in which no blink can be told.
    pub fn of_stills(spec: &OutputSpec, settings: &Settings) -> Self {
        Self {
            marks_blinks: false,
            ..Self::new(spec, settings)
        }
    }

    /// Each column with its value, if it has one. A face with scores must have a `reading`.
    pub fn cells<'a>(
        &'a self,
        face: &'a FaceRecord,
        reading: Option<&'a Reading>,
    ) -> impl Iterator<Item = (&'a Column, Option<Value<'a>>)> {
        let row = Row {
            face,
            reading,
            bounds: face.shape.bounds(),
            schema: self,
        };
        self.columns.iter().map(move |column| {
            let value = match column.field.reader {
                Reader::Count(read) => read(&row, column.position).map(Value::Count),
                Reader::Number(places, read) => {
                    read(&row, column.position).map(|value| Value::Number { value, places })
                }
                Reader::Flag(read) => read(&row, column.position).map(Value::Flag),
                Reader::Text(read) => read(&row, column.position).map(Value::Text),
            };
            (column, value)
        })
    }
}
