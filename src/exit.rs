//! How a command ends, and the exit code of each ending.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed,
    Failed,
    BadInput,
    LabError,
    Signalled(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Exit::Passed => 0,
            Exit::Failed => 1,
            Exit::BadInput => 2,
            Exit::LabError => 3,
            Exit::Signalled(signal) => 128 + signal,
        }
    }

    /// An error is the lab's own unless it is marked as [`BadInput`].
    pub fn of_error(error: &anyhow::Error) -> Exit {
        if error.is::<BadInput>() { Exit::BadInput } else { Exit::LabError }
    }
}

/// An error in the caller's arguments or manifest.
#[derive(Debug)]
pub struct BadInput(pub String);

impl fmt::Display for BadInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// Returns from the enclosing function with a [`BadInput`] error.
#[macro_export]
macro_rules! bad_input {
    ($($message:tt)*) => {
        return Err($crate::exit::BadInput(format!($($message)*)).into())
    };
}
