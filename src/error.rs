//! The one error type of the core.

/// Why a computation gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user can mend it. The text names the place, the cause and the remedy.
    #[error("{0}")]
    Input(String),
    /// The [`Job`](crate::Job) was cancelled.
    #[error("interrupted")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns early with an [`Error::Input`], formatted as by `format!`.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Input(format!($($message)*)))
    };
}
