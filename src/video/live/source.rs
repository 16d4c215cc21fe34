//! What the user named as a source, sorted by kind and parted from its passwords.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use url::Url;

use super::description;
use super::secrets::Secrets;

const LONGEST_NAME: usize = 32;

/// A camera, stream, description or file.
pub struct Source {
    /// Letters, digits, `.`, `-` and `_` alone, so it is safe in a path, an OSC address or a cell.
    pub name: String,
    /// Where the frames come from, with nothing secret in it.
    pub label: String,
    pub(super) kind: Kind,
    pub(super) secrets: Secrets,
}

pub(super) enum Kind {
    /// A device's path or part of its name; none stands for the first camera.
    Camera(Option<String>),
    Rtsp {
        address: Url,
        user: Option<String>,
        password: Option<String>,
    },
    Description(String),
    File(PathBuf),
}

impl Source {
    pub fn default_camera() -> Self {
        Self::new(
            "camera",
            "the default camera".to_owned(),
            Kind::Camera(None),
        )
    }

    /// Reads `[NAME=]SOURCE`. An error never repeats the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, text) = split_name(text);
        let source = if text == "camera" && !Path::new(text).is_file() {
            Self::default_camera()
        } else if let Some(wanted) = text
            .strip_prefix("camera:")
            .or(text.starts_with("/dev/").then_some(text))
        {
            let name = wanted.rsplit('/').next().unwrap_or(wanted);
            Self::new(name, text.to_owned(), Kind::Camera(Some(wanted.to_owned())))
        } else if let Some((scheme, rest)) = text.split_once("://") {
            Self::of_address(scheme, rest)?
        } else {
            let path = Path::new(text);
            ensure!(
                path.exists() || !text.contains(['@', '?', '=']),
                "a source is neither a file nor an address that starts with rtsp://"
            );
            Self::of_path(path, Kind::File(path.to_owned()))
        };
        source.named(name)
    }

    /// Reads `[NAME=]FILE`, where the file holds a GStreamer description.
    pub fn of_description(text: &str) -> Result<Self> {
        let ((name, path), mut secrets) = (split_name(text), Secrets::default());
        let path = Path::new(path);
        ensure!(
            path.exists() || !text.contains(['!', '@', '=']),
            "--pipeline takes the name of a file; put the description in one"
        );
        let description = description::read(path, &mut secrets)
            .with_context(|| format!("--pipeline {}", path.display()))?;
        Self {
            secrets,
            ..Self::of_path(path, Kind::Description(description))
        }
        .named(name)
    }

    fn new(name: &str, label: String, kind: Kind) -> Self {
        let name = name.replace(|letter| !is_name_letter(letter), "-");
        let name = name.trim_matches(['-', '.']);
        let name = if name.is_empty() {
            "source"
        } else {
            &name[..name.len().min(LONGEST_NAME)]
        };
        Self {
            name: name.to_owned(),
            label,
            kind,
            secrets: Secrets::default(),
        }
    }

    fn of_path(path: &Path, kind: Kind) -> Self {
        let label = path
            .canonicalize()
            .as_deref()
            .unwrap_or(path)
            .display()
            .to_string();
        Self::new(
            &path.file_stem().unwrap_or_default().to_string_lossy(),
            label,
            kind,
        )
    }

    fn of_address(scheme: &str, rest: &str) -> Result<Self> {
        if !["rtsp", "rtsps"]
            .iter()
            .any(|known| scheme.eq_ignore_ascii_case(known))
        {
            bail!(
                "an address must start with rtsp:// or rtsps://; for other streams, use --pipeline with a description from pipelines/"
            );
        }
        // People paste passwords as they are, so all before the last @ is taken for the login.
        let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let [user, password] = [user, password].map(|text| {
            Some(percent_decode_str(text).decode_utf8_lossy().into_owned())
                .filter(|text| !text.is_empty() && !text.contains('\0'))
        });
        let address = Url::parse(&format!("{scheme}://{place}"))
            .ok()
            .filter(Url::has_host)
            .context("an RTSP address is not of the form rtsp://HOST[:PORT]/PATH")?;
        let host = address.host_str().unwrap_or_default().to_owned();
        let label = address[..url::Position::AfterPort].to_owned();
        Ok(Self::new(
            &host,
            label,
            Kind::Rtsp {
                address,
                user,
                password,
            },
        ))
    }

    /// Applies the user's name, and takes what the address leaves out of a login from the environment.
    fn named(mut self, name: Option<&str>) -> Result<Self> {
        if let Some(name) = name {
            ensure!(
                name.len() <= LONGEST_NAME,
                "a source's name can have at most {LONGEST_NAME} letters"
            );
            self.name = name.to_owned();
        }
        if let Kind::Rtsp { user, password, .. } = &mut self.kind {
            let suffix = self.name.to_ascii_uppercase().replace(['-', '.'], "_");
            let variable = |name: &str| {
                std::env::var(format!("{name}_{suffix}"))
                    .or_else(|_| std::env::var(name))
                    .ok()
            };
            *user = user.take().or_else(|| variable("FACSTREAM_CAMERA_USER"));
            *password = password
                .take()
                .or_else(|| variable("FACSTREAM_CAMERA_PASSWORD"));
            self.secrets.add(password.as_deref().unwrap_or_default());
        }
        Ok(self)
    }
}

/// Numbers the sources that share a name: `camera`, `camera-2`.
pub fn name_apart(sources: &mut [Source]) {
    let mut taken = HashSet::new();
    for source in sources {
        let (stem, mut number) = (source.name.clone(), 1);
        // Some file systems ignore case.
        while !taken.insert(source.name.to_ascii_lowercase()) {
            number += 1;
            source.name = format!("{stem}-{number}");
        }
    }
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || ['.', '-', '_'].contains(&letter)
}

fn split_name(text: &str) -> (Option<&str>, &str) {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(is_name_letter)
    };
    match text.split_once('=') {
        Some((name, rest)) if is_name(name) && !Path::new(text).exists() => (Some(name), rest),
        _ => (None, text),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn sources_get_plain_and_distinct_names() {
        let texts = [
            "camera",
            "/dev/video2",
            "camera:HD Pro",
            "desk=rtsp://cam.example/a",
            "rtsp://[::1]:8554/a",
            "clips/-a \"b\".mp4",
            "Camera.mp4",
            "...",
        ];
        let mut sources = texts.map(|text| Source::parse(text).unwrap());
        name_apart(&mut sources);
        assert_eq!(
            sources.map(|source| source.name),
            [
                "camera", "video2", "HD-Pro", "desk", "1", "a--b", "Camera-2", "source"
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn a_pasted_password_is_kept_whole_and_never_shown(pasted in "[ -$&-~]{1,16}") {
            let source = Source::parse(&format!("rtsp://me:{pasted}@cam.example:554/live?key=1")).unwrap();
            prop_assert_eq!((&*source.name, &*source.label), ("cam.example", "rtsp://cam.example:554"));
            let Kind::Rtsp { address, password, .. } = source.kind else { panic!("not RTSP") };
            prop_assert_eq!((address.as_str(), password), ("rtsp://cam.example:554/live?key=1", Some(pasted)));
        }
    }
}
