//! Finds new faces: the detector scans, the aligner fits, and the validator or a second detector decides.

use std::f32::consts::{FRAC_PI_2, PI};
use std::iter::successors;

use glam::{Affine2, Vec2};

use super::detector::{Proposal, Sieve};
use super::model::{FaceModels, NoSecondDetector};
use super::validator::Fit;
use crate::image::Picture;
use crate::shape::Rect;

/// The most faces at once. The search stops at one more, by which a crowd can be told.
pub const MAX_FACES: usize = 255;
/// A frontal face's width in face units.
const FACE_WIDTH: f32 = 2.3;
const SIZES_PER_OCTAVE: usize = 3;
const SIZE_STEP: f32 = 1.259_921;
/// A picture is reduced until the narrowest face is about this wide, which is still finer than the scan.
const PIXELS_PER_FACE: f32 = 32.0;
/// The detector tolerates about half this roll, so scans this far apart leave no hole.
const ROLL_STEP: f32 = 0.6;
/// Log odds from the validator above which a fit is a face, and below which it is none.
/// The second detector decides in between.
const SURE: f32 = 5.0;
const DOUBTFUL: f32 = 0.0;
/// Boxes that overlap this much hold the same face.
pub(super) const SAME_PLACE: f32 = 0.45;

/// The rolls of faces on their side and upside down.
const OTHER_WAYS_UP: [f32; 3] = [FRAC_PI_2, -FRAC_PI_2, PI];

/// How hard to look.
#[derive(Clone, Copy)]
pub enum Effort {
    /// For video, where another scan follows soon: upright faces, and faces rolled one way that are
    /// at least `rolled_from` times the least width.
    Quick { clockwise: bool, rolled_from: f32 },
    /// For stills: faces rolled either way and fainter proposals, and if those fail, other ways up and the second detector's scan.
    Thorough,
    /// For faces that are not upright: at this roll alone, and only sure fits.
    Turned(f32),
}

/// One search of a picture.
#[derive(Clone, Copy)]
pub struct Search {
    /// Faces that touch this part are looked for.
    pub region: Rect,
    /// The narrowest face to find, in pixels.
    pub min_width: f32,
    pub effort: Effort,
}

impl Search {
    /// The faces that are not among the `known` ones, best first.
    pub fn run(&self, model: FaceModels, picture: &Picture, known: &[Rect]) -> Vec<Fit> {
        let _span = tracing::debug_span!("search").entered();
        let thorough = matches!(self.effort, Effort::Thorough);
        let mut proposals = Vec::new();
        let narrowest = self.min_width * SIZE_STEP.sqrt();
        let widths: Vec<f32> = successors(Some(narrowest), |width| Some(width * SIZE_STEP))
            .take_while(|&width| width < 1.2 * picture.size().min_element())
            .collect();
        if self.region.area() > 0.0 {
            self.propose(model, picture, &widths, &mut proposals);
        }
        proposals.sort_by(|one, other| other.score.total_cmp(&one.score));
        let placements = proposals.iter().map(|proposal| proposal.placement);
        let patience = if thorough { 24 } else { 4 };
        let model = match self.effort {
            Effort::Turned(_) => FaceModels {
                second: &NoSecondDetector,
                ..model
            },
            _ => model,
        };
        let mut found = verify(model, picture, placements, known, patience);
        if thorough && found.is_empty() {
            found = self
                .other_ways_up(model, picture)
                .map_or(found, |(_, found)| found);
        }
        if thorough && found.is_empty() {
            // A picture may be cropped so tightly that no window fits its face.
            let filling = |share: f32| {
                Affine2::from_scale_angle_translation(
                    Vec2::splat(share * picture.size().min_element() / FACE_WIDTH),
                    0.0,
                    picture.size() / 2.0,
                )
            };
            found = verify(model, picture, [0.85, 0.55].map(filling), known, usize::MAX);
        }
        if thorough && found.is_empty() {
            let placements = model.second.search(picture);
            found = verify(model, picture, placements, known, usize::MAX);
        }
        found
    }

    /// Looks for faces on their side and upside down. Gives the roll with the surest face, and its faces.
    pub fn other_ways_up(&self, model: FaceModels, picture: &Picture) -> Option<(f32, Vec<Fit>)> {
        let at = |roll| {
            (
                roll,
                Self {
                    effort: Effort::Turned(roll),
                    ..*self
                }
                .run(model, picture, &[]),
            )
        };
        let sureness =
            |(_, found): &(f32, Vec<Fit>)| found.iter().map(|fit| fit.on_face).fold(0.0, f32::max);
        let found = OTHER_WAYS_UP
            .into_iter()
            .map(at)
            .filter(|(_, found)| !found.is_empty());
        found.max_by(|one, other| sureness(one).total_cmp(&sureness(other)))
    }

    /// Scans the `widths`, an octave at a time, each in a picture that is reduced from the last one's.
    fn propose(
        &self,
        model: FaceModels,
        picture: &Picture,
        widths: &[f32],
        proposals: &mut Vec<Proposal>,
    ) {
        let Some(&narrowest) = widths.first() else {
            return;
        };
        let (octave, wider) = widths.split_at(widths.len().min(SIZES_PER_OCTAVE));
        let pixel = narrowest / PIXELS_PER_FACE;
        let whole = Affine2::from_scale(Vec2::splat(pixel));
        picture.reduced(whole, picture.size() / pixel, |picture| {
            for &width in octave {
                self.propose_at(model, picture, width, proposals);
            }
            self.propose(model, picture, wider, proposals);
        });
    }

    fn propose_at(
        &self,
        model: FaceModels,
        picture: &Picture,
        width: f32,
        proposals: &mut Vec<Proposal>,
    ) {
        let sieve = match self.effort {
            Effort::Thorough => Sieve::Coarse,
            Effort::Quick { .. } | Effort::Turned(_) => Sieve::Fine,
        };
        let rolls: &[f32] = match self.effort {
            Effort::Thorough => &[0.0, -ROLL_STEP, ROLL_STEP],
            Effort::Turned(roll) => &[roll],
            Effort::Quick { rolled_from, .. } if width < rolled_from * self.min_width => &[0.0],
            Effort::Quick { clockwise, .. } => {
                &[0.0, if clockwise { ROLL_STEP } else { -ROLL_STEP }]
            }
        };
        // A face with more than a quarter of its width out of the picture cannot be measured.
        let centres = self
            .region
            .grown(width / 2.0)
            .intersection(&Rect::of_size(picture.size()).grown(-width / 4.0));
        for &roll in rolls.iter().filter(|_| centres.area() > 0.0) {
            let basis = Affine2::from_scale_angle_translation(
                Vec2::splat(width / FACE_WIDTH),
                roll,
                Vec2::ZERO,
            );
            model
                .fitter
                .propose(picture, basis, centres, sieve, proposals);
        }
    }
}

/// Fits each placement that is not near an earlier one, until `patience` of them have failed.
fn verify(
    model: FaceModels,
    picture: &Picture,
    placements: impl IntoIterator<Item = Affine2>,
    known: &[Rect],
    patience: usize,
) -> Vec<Fit> {
    let (mut found, mut taken, mut failed) = (Vec::new(), known.to_vec(), Vec::<Rect>::new());
    let outline = model.fitter.reference().bounds();
    for placement in placements {
        if failed.len() >= patience || taken.len() > MAX_FACES {
            break;
        }
        let place = Rect::around(
            outline
                .corners()
                .map(|corner| placement.transform_point2(corner)),
        );
        if taken
            .iter()
            .any(|face| face.grown(-0.15 * face.size().x).contains(place.centre()))
            || failed
                .iter()
                .any(|failure| failure.overlap(&place) > SAME_PLACE)
        {
            continue;
        }
        let fit = model.fitter.fit_afresh(picture, placement);
        let bounds = fit.shape.bounds();
        let is_new = taken.iter().all(|face| face.overlap(&bounds) < SAME_PLACE);
        let is_face = || {
            fit.on_face > SURE
                || fit.on_face > DOUBTFUL
                    && model
                        .second
                        .confirms(picture, model.fitter.placement(&fit.shape))
        };
        let accepted = is_new && is_face();
        tracing::debug!(accepted, on_face = fit.on_face, occluded = fit.occluded, centre = %bounds.centre(), width = bounds.size().x, "candidate");
        if accepted {
            taken.push(bounds);
            found.push(fit);
        } else {
            failed.push(place);
        }
    }
    found
}
