//! Small files under the names that the manual uses, all made from the sample clip.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::common::{facstream, sample, succeed};
use crate::pages::checkout;

const VIDEOS: [&str; 4] = [
    "talk.mp4",
    "interview.mov",
    "study/p01/talk.mp4",
    "study/p02/talk.mp4",
];
/// The data sets need a licence. A manifest stands in for each, as DATA may be either.
const MANIFESTS: [&str; 9] = [
    "coded/manifest.csv",
    "labels.csv",
    "target/recipe/fairface.csv",
    "target/recipe/fairface-6k.csv",
    "DATA_SET_FOLDER",
    "CK+",
    "DISFA",
    "BP4D",
    "MMI",
];

/// A user's folder.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        for name in VIDEOS {
            fs::copy(sample(), desk.path(name)).unwrap();
        }
        let photo = checkout().join("tests/media/face.png");
        for name in ["photos/a.png", "frames/1.png", "frames/2.png"] {
            fs::copy(&photo, desk.path(name)).unwrap();
        }
        let manifest = desk.manifest();
        MANIFESTS
            .iter()
            .for_each(|name| desk.write(name, &manifest));
        desk.write("trials.csv", "name,start,end\nrest,0,1\nstory,1,4\n");
        desk.write("study.toml", "output = 'out'\n");
        desk.write("sbatch", "#!/bin/bash\n\"${@: -1}\" >&2\necho 1\n");
        fs::set_permissions(desk.path("sbatch"), fs::Permissions::from_mode(0o755)).unwrap();
        symlink(checkout().join("pipelines"), desk.path("pipelines")).unwrap();
        desk
    }

    /// Five subjects, each with frames that do and do not smile.
    fn manifest(&self) -> String {
        let mut manifest = "file,subject,frame,AU01,AU02,AU04,AU06,AU12,expression\n".to_owned();
        for subject in 0..5 {
            let video = self.path(&format!("coded/{subject}.mp4"));
            fs::copy(sample(), &video).unwrap();
            for (frame, labels) in [
                (0, "0,0,neutral"),
                (10, "0,0,neutral"),
                (52, "1,1,happy"),
                (58, "1,1,happy"),
            ] {
                manifest += &format!(
                    "{},s{subject},{},0,0,0,{labels}\n",
                    video.display(),
                    frame + subject
                );
            }
        }
        manifest
    }

    /// Makes the results of earlier work that `code` takes for granted.
    pub fn provide_for(&self, code: &str) {
        let lacks = |name: &str| !self.path(name).exists();
        let reads_run = ["events out", "evaluate out", "out/talk/", "out/summary"];
        if reads_run.iter().any(|text| code.contains(text)) && lacks("out/talk") {
            succeed(self.program().args(["analyze", "talk.mp4", "-o", "out"]));
        }
        if code.contains("--coding talk.eaf") {
            succeed(
                self.program()
                    .args(["analyze", "talk.mp4", "-o", "coder", "--export=eaf"]),
            );
            fs::copy(self.path("coder/talk/events.eaf"), self.path("talk.eaf")).unwrap();
        }
        if code.contains("model lab.model") && lacks("lab.model") {
            fs::copy(
                checkout().join("models/default.model"),
                self.path("lab.model"),
            )
            .unwrap();
        }
    }

    /// A path in the folder, whose parents exist.
    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn program(&self) -> Command {
        let mut command = facstream();
        command.current_dir(&self.0);
        command
    }

    /// Another program, with facstream and the stand-in for Slurm's `sbatch` first on its path.
    pub fn command(&self, program: &str) -> Command {
        let built = Path::new(env!("CARGO_BIN_EXE_facstream")).parent().unwrap();
        let path = format!(
            "{}:{}:{}",
            built.display(),
            self.0.path().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command
            .current_dir(&self.0)
            .env("PATH", path)
            .stdin(Stdio::null());
        command
    }

    pub fn shell(&self, line: &str) -> Command {
        let mut command = self.command("bash");
        command.args(["-o", "pipefail", "-c", line]);
        command
    }
}
