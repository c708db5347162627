//! libpca from Rust, with no crate. In this directory, with libpca installed:
//!
//!     rustc --edition 2021 -L "$(pkg-config --variable libdir pca)" pca.rs && ./pca

use std::ffi::{c_void, CStr};
use std::os::raw::c_char;
use std::{fmt, ptr, slice};

const PCA_OK: i32 = 0;
const PCA_F64: i32 = 1;

/// `pca_output`, and the first fields of `pca_input`, for a row-major matrix of doubles.
#[repr(C)]
struct Dense {
    values: *const f64,
    rows: i64,
    cols: i64,
    element_type: i32,
    format: i32,
    row_stride: i64,
    col_stride: i64,
}

impl Dense {
    fn new(values: *const f64, rows: usize, cols: usize) -> Self {
        let (rows, cols) = (rows as i64, cols as i64);
        Dense { values, rows, cols, element_type: PCA_F64, format: 0, row_stride: cols, col_stride: 1 }
    }
}

/// `pca_input`. Weights, the sparse fields and the reserved ones stay zero.
#[repr(C)]
struct Input(Dense, [i64; 7]);

impl Input {
    fn new<const D: usize>(rows: &[[f64; D]]) -> Self {
        Input(Dense::new(rows.as_ptr().cast(), rows.len(), D), [0; 7])
    }
}

/// `pca_error`.
#[repr(C)]
struct Error {
    row: i64,
    col: i64,
    reserved: [i64; 2],
    message: [c_char; 256],
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: libpca NUL-terminates every message.
        f.write_str(&unsafe { CStr::from_ptr(self.message.as_ptr()) }.to_string_lossy())
    }
}

#[link(name = "pca")]
extern "C" {
    fn pca_options_new(options: *mut *mut c_void, error: *mut Error) -> i32;
    fn pca_options_set_components(options: *mut c_void, count: i64);
    fn pca_options_free(options: *mut c_void);
    fn pca_fit(options: *const c_void, x: *const Input, model: *mut *mut c_void, error: *mut Error) -> i32;
    fn pca_transform(model: *const c_void, x: *const Input, scores: *const Dense, error: *mut Error) -> i32;
    fn pca_model_n_features(model: *const c_void) -> i64;
    fn pca_model_n_components(model: *const c_void) -> i64;
    fn pca_model_components(model: *const c_void) -> *const f64;
    fn pca_model_explained_variance(model: *const c_void) -> *const f64;
    fn pca_model_free(model: *mut c_void);
}

fn call_checked(call: impl FnOnce(*mut Error) -> i32) -> Result<(), Box<Error>> {
    let mut error = Error { row: -1, col: -1, reserved: [0; 2], message: [0; 256] };
    match call(&mut error) {
        PCA_OK => Ok(()),
        _ => Err(Box::new(error)),
    }
}

/// A fitted model. It owns its handle, which is valid until the drop.
struct Model(*mut c_void);

// SAFETY: any number of threads may use one model.
unsafe impl Send for Model {}
unsafe impl Sync for Model {}

impl Model {
    /// Fits `k` components to `rows`, which are read in place.
    fn fit<const D: usize>(rows: &[[f64; D]], k: usize) -> Result<Model, Box<Error>> {
        let (mut options, mut model) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the view spans exactly `rows`, and the model keeps neither it nor the options.
        unsafe {
            call_checked(|error| pca_options_new(&mut options, error))?;
            pca_options_set_components(options, k as i64);
            let result = call_checked(|error| pca_fit(options, &Input::new(rows), &mut model, error));
            pca_options_free(options);
            result.map(|()| Model(model))
        }
    }

    /// The scores, in row-major order.
    fn transform<const D: usize>(&self, rows: &[[f64; D]]) -> Result<Vec<f64>, Box<Error>> {
        let k = self.variances().len();
        let mut scores = vec![0.0; rows.len() * k];
        let output = Dense::new(scores.as_mut_ptr(), rows.len(), k);
        // SAFETY: the views span exactly `rows` and `scores`.
        call_checked(|error| unsafe { pca_transform(self.0, &Input::new(rows), &output, error) })?;
        Ok(scores)
    }

    fn variances(&self) -> &[f64] {
        // SAFETY: the model holds k variances for as long as it lives.
        unsafe { slice::from_raw_parts(pca_model_explained_variance(self.0), pca_model_n_components(self.0) as usize) }
    }

    /// The components, in row-major order.
    fn components(&self) -> &[f64] {
        // SAFETY: the model holds k x d values for as long as it lives.
        unsafe {
            let length = pca_model_n_components(self.0) * pca_model_n_features(self.0);
            slice::from_raw_parts(pca_model_components(self.0), length as usize)
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: nothing else owns the handle.
        unsafe { pca_model_free(self.0) }
    }
}

fn print_values(name: &str, values: &[f64]) {
    let values: Vec<String> = values.iter().map(|value| format!("{value:.6}")).collect();
    println!("{name} {}", values.join(" "));
}

fn run() -> Result<(), Box<Error>> {
    let mut rows = [[30.0, 35.0], [22.0, 41.0], [18.0, 19.0], [10.0, 25.0]];
    let model = Model::fit(&rows, 1)?;
    print_values("variance", model.variances());
    print_values("component", model.components());
    print_values("scores", &model.transform(&rows)?);

    rows[2][1] = f64::NAN;
    if let Err(error) = Model::fit(&rows, 1) {
        println!("refused row {}, column {}: {error}", error.row, error.col);
    }
    Ok(())
}

fn main() -> Result<(), String> {
    run().map_err(|error| error.to_string())
}
