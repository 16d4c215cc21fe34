//! Small random changes to text, and to the trees of MessagePack and JSON.

use rand::RngExt;
use rand::seq::{IndexedMutRandom, IndexedRandom};
use rand_pcg::Pcg64;
use rmpv::Value;

const MOST_BYTES: usize = 1 << 16;
const ODD_TEXTS: [&str; 30] = [
    "",
    " ",
    "\t",
    "\n",
    "\r",
    "\"",
    ",",
    ";",
    "|",
    "\0",
    "\u{feff}",
    "\u{a0}",
    "é",
    "İ",
    "😀",
    "٣",
    "-",
    ".",
    "0",
    "1",
    "99",
    "255",
    "256",
    "4294967296",
    "18446744073709551616",
    "1e308",
    "-1",
    "nan",
    "inf",
    "../",
];
const ODD_INTEGERS: [i64; 18] = [
    0,
    1,
    2,
    3,
    4,
    12,
    32,
    43,
    45,
    67,
    68,
    255,
    65_536,
    999_999_999,
    4_294_967_294,
    4_294_967_295,
    i64::MAX,
    -1,
];
const ODD_FLOATS: [f64; 16] = [
    0.0,
    1e-44,
    1e-30,
    1e-9,
    1e-5,
    0.499,
    0.999_999_999,
    1.0,
    99.0,
    256.0,
    1e6,
    1e15,
    3e38,
    1e300,
    f64::INFINITY,
    f64::NAN,
];

/// Changes a few places, with `words` that mean something to the parser.
pub fn text(bytes: &mut Vec<u8>, words: &[&str], random: &mut Pcg64) {
    for _ in 0..random.random_range(1..=2) {
        let start = random.random_range(0..=bytes.len());
        let rest = &bytes[start..];
        let length = match random.random_range(0..4) {
            0 => 0,
            1 => rest
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric())
                .count(),
            2 => rest.iter().take_while(|&&byte| byte != b'\n').count(),
            _ => random.random_range(0..=rest.len().min(8)),
        };
        let new = match random.random_range(0..12) {
            0 => vec![random.random()],
            1 => Vec::new(),
            2 => rest[..length].repeat(*[2, 3, 600].choose(random).unwrap()),
            3 => {
                let from = random.random_range(0..=bytes.len());
                bytes[from..]
                    .iter()
                    .copied()
                    .take(random.random_range(1..200))
                    .collect()
            }
            4..8 => ODD_TEXTS.choose(random).unwrap().as_bytes().to_vec(),
            _ => words.choose(random).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(start..start + length, new);
        bytes.truncate(MOST_BYTES);
    }
}

/// Changes one node. Each field of a structure is as likely as the next, however large it is.
pub fn tree(node: &mut Value, words: &[&str], random: &mut Pcg64) {
    let goes_down = random.random_ratio(9, 10);
    match node {
        Value::Array(items) if goes_down && !items.is_empty() => {
            tree(items.choose_mut(random).unwrap(), words, random)
        }
        Value::Map(fields) if !fields.is_empty() && random.random_ratio(29, 30) => {
            let (key, value) = fields.choose_mut(random).unwrap();
            tree(
                if random.random_ratio(1, 30) {
                    key
                } else {
                    value
                },
                words,
                random,
            )
        }
        Value::Array(_) | Value::Map(_) if random.random() => {
            let (number, factor) = (odd_float(random), random.random());
            each_float(node, &|old| if factor { old * number } else { number });
        }
        Value::Array(items) => list(items, random),
        Value::Map(fields) => list(fields, random),
        Value::Binary(bytes) => list(bytes, random),
        _ if random.random_ratio(1, 20) => {
            *node = [
                Value::Nil,
                1.into(),
                0.5.into(),
                "".into(),
                Value::Array(Vec::new()),
            ]
            .choose(random)
            .unwrap()
            .clone()
        }
        Value::Boolean(flag) => *flag = !*flag,
        Value::Integer(number) if random.random() => {
            *node = number
                .as_i64()
                .unwrap_or(0)
                .saturating_add(random.random_range(-2..=2))
                .into()
        }
        Value::Integer(_) => *node = (*ODD_INTEGERS.choose(random).unwrap()).into(),
        Value::String(_) if random.random() => *node = (*words.choose(random).unwrap()).into(),
        Value::String(old) => {
            let mut bytes = old.as_bytes().to_vec();
            text(&mut bytes, words, random);
            *node = String::from_utf8_lossy(&bytes).into_owned().into();
        }
        _ => *node = odd_float(random).into(),
    }
}

fn odd_float(random: &mut Pcg64) -> f64 {
    ODD_FLOATS.choose(random).unwrap() * [1.0, 1.0, -1.0].choose(random).unwrap()
}

fn each_float(node: &mut Value, change: &dyn Fn(f64) -> f64) {
    match node {
        Value::Array(items) => items.iter_mut().for_each(|item| each_float(item, change)),
        Value::Map(fields) => fields
            .iter_mut()
            .for_each(|(_, value)| each_float(value, change)),
        Value::F32(_) | Value::F64(_) => *node = change(node.as_f64().unwrap()).into(),
        _ => {}
    }
}

fn list<T: Clone>(items: &mut Vec<T>, random: &mut Pcg64) {
    if items.is_empty() {
        return;
    }
    let [one, other] = [(); 2].map(|()| random.random_range(0..items.len()));
    match random.random_range(0..5) {
        0 => items.truncate(one),
        1 => drop(items.remove(one)),
        2 => items.insert(one, items[other].clone()),
        3 => items.swap(one, other),
        _ => *items = vec![items[one].clone(); items.len()],
    }
}
