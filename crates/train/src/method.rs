//! JPML and the methods that its paper compares it with. One solver fits them all.

use std::ops::Range;

use facstream_core::facs::{Au, Label};
use facstream_core::features::{Layout, Patch};
use strum::{Display, EnumMessage, VariantArray};

use crate::solver::{Loss, Sparsity};

const BROWS: Range<usize> = 17..27;
const NOSE: Range<usize> = 27..36;
const EYES: Range<usize> = 36..48;
const MOUTH: Range<usize> = 48..68;

/// A way to fit the classifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumMessage, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    /// Joint patch and multi-label learning
    Jpml,
    /// Patch learning alone
    #[strum(to_string = "patch", serialize = "pl", serialize = "apl")]
    Patch,
    /// Multi-label learning alone, with a ridge penalty
    #[strum(to_string = "multi-label", serialize = "ml")]
    MultiLabel,
    /// L1-regularised logistic regression
    #[strum(to_string = "l1", serialize = "ll1")]
    L1,
    /// A linear support vector machine
    #[strum(to_string = "svm", serialize = "lsvm")]
    Svm,
    /// A linear support vector machine on the patches that FACS gives each AU
    #[strum(to_string = "facs-svm", serialize = "sp-svm")]
    FacsSvm,
}

impl Method {
    pub fn uses_relations(self) -> bool {
        matches!(self, Self::Jpml | Self::MultiLabel)
    }

    pub(super) fn loss(self) -> Loss {
        if matches!(self, Self::Svm | Self::FacsSvm) {
            Loss::SquaredHinge
        } else {
            Loss::Logistic
        }
    }

    pub(super) fn sparsity(self) -> Sparsity {
        if self == Self::L1 {
            Sparsity::Values
        } else {
            Sparsity::Patches
        }
    }

    /// The solver's alpha and ridge for a `strength` from 0 to 1.
    pub(super) fn penalty(self, strength: f64, strongest_alpha: f64) -> (f64, f64) {
        match self {
            Self::Jpml | Self::Patch | Self::L1 => (strength * strongest_alpha, 0.0),
            Self::MultiLabel => (0.0, 0.1 * strength),
            // The squared hinge is several times as curved as the logistic loss.
            Self::Svm | Self::FacsSvm => (0.0, strength),
        }
    }

    /// The groups of features that a label may use; `None` is all.
    pub(super) fn groups(self, label: Label, layout: &Layout) -> Option<Vec<bool>> {
        let (Self::FacsSvm, Label::Au(au)) = (self, label) else {
            return None;
        };
        let region = facs_region(au);
        let inside = |group| {
            layout.patches.get(group).is_some_and(|patch: &Patch| {
                patch
                    .between
                    .iter()
                    .any(|landmark| region.contains(landmark))
            })
        };
        Some((0..layout.groups()).map(inside).collect())
    }
}

/// The part of the face that each group of features looks at.
pub fn regions(layout: &Layout) -> Vec<&'static str> {
    let region = |patch: &Patch| {
        let parts = [
            (BROWS, "brows"),
            (EYES, "eyes"),
            (NOSE, "nose"),
            (MOUTH, "mouth"),
        ];
        let part = parts.into_iter().find(|(landmarks, _)| {
            *patch == Patch::on(patch.between[0]) && landmarks.contains(&patch.between[0])
        });
        part.map_or("elsewhere", |(_, name)| name)
    };
    layout
        .patches
        .iter()
        .map(region)
        .chain(layout.shape_gain.map(|_| "shape"))
        .collect()
}

/// The paper's regions, and the evident ones for AU4, 5, 9 and the eyelids, which it does not list.
fn facs_region(au: Au) -> Range<usize> {
    match au.0 {
        1 | 2 | 4 | 7 => BROWS,
        6 => NOSE.start..EYES.end,
        9 | 11 | 14 => NOSE,
        _ if au.is_upper_face() => EYES,
        _ => MOUTH,
    }
}
