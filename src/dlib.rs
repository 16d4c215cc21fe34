//! dlib's face detector, as the judge of doubtful faces and the last resort for stills.
//!
//! Loading it takes a quarter of a second, so that waits until it is first needed.

use std::sync::{LazyLock, Mutex, PoisonError};

use dlib_face_recognition::{FaceDetector, FaceDetectorTrait, ImageMatrix};
use facstream_core::face::model::{FaceModels, SecondDetector};
use facstream_core::image::{Cropper, Picture};
use facstream_core::shape::Rect;
use glam::{Affine2, Vec2};

/// dlib finds faces from about 80 pixels; this makes a face's box about 95.
const RESOLUTION: f32 = 42.0;
/// The side of the crop around one face, in face units.
const SIDE: f32 = 3.6;
/// The longer side of the crop of a whole picture.
const WHOLE_SIDE: f32 = 400.0;
/// Face units across the box that dlib draws.
const BOX_SIDE: f32 = 2.25;

static LOADED: LazyLock<Mutex<FaceDetector>> = LazyLock::new(Mutex::default);

thread_local! {
    // A detector cannot be shared, but a copy is quick.
    static DETECTOR: FaceDetector = LOADED.lock().unwrap_or_else(PoisonError::into_inner).clone();
}

#[derive(Default)]
pub struct Dlib;

/// The built-in tracker, with dlib beside it.
pub fn face_models() -> FaceModels<'static> {
    FaceModels::shipped(&Dlib)
}

impl SecondDetector for Dlib {
    fn confirms(&self, picture: &Picture, placement: Affine2) -> bool {
        let to_face = Affine2::from_translation(Vec2::splat(-SIDE / 2.0))
            * Affine2::from_scale(Vec2::splat(1.0 / RESOLUTION));
        let found = detect(picture, placement * to_face, Vec2::splat(SIDE * RESOLUTION));
        found.iter().any(|found| {
            placement
                .inverse()
                .transform_point2(found.translation)
                .length()
                < 0.7
        })
    }

    /// The picture is padded and brought to a fixed size.
    fn search(&self, picture: &Picture) -> Vec<Affine2> {
        let padded = Rect::of_size(picture.size()).grown(0.15 * picture.size().min_element());
        let shrink = padded.size().max_element() / WHOLE_SIDE;
        detect(
            picture,
            Affine2::from_scale_angle_translation(Vec2::splat(shrink), 0.0, padded.min),
            padded.size() / shrink,
        )
    }
}

fn detect(picture: &Picture, to_picture: Affine2, size: Vec2) -> Vec<Affine2> {
    let _span = tracing::debug_span!("dlib").entered();
    let size = size.ceil().as_uvec2();
    let mut cropper = Cropper::default();
    let crop = cropper.crop(picture, to_picture, [size.x as usize, size.y as usize]);
    let rgb = dlib_image::RgbImage::from_fn(size.x, size.y, |x, y| {
        dlib_image::Rgb([crop[[y as usize, x as usize]] as u8; 3])
    });
    let boxes = DETECTOR.with(|detector| detector.face_locations(&ImageMatrix::from_image(&rgb)));
    let placement = |found: &dlib_face_recognition::Rectangle| {
        let corners = [[found.left, found.top], [found.right, found.bottom]];
        let rect = Rect::around(corners.map(|corner| Vec2::from(corner.map(|value| value as f32))));
        to_picture
            * Affine2::from_scale_angle_translation(
                Vec2::splat(rect.size().x / BOX_SIDE),
                0.0,
                rect.centre(),
            )
    };
    boxes.iter().map(placement).collect()
}
