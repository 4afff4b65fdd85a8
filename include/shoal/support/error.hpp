#pragma once
/// \file
/// \ingroup support
/// The exceptions that shoal throws.

#include <stdexcept>

namespace shoal {

/// A run failed. Every exception of shoal's is one; a command ends with exit status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option, argument or file is wrong; a command ends with exit status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A model breaks a rule of the language, or lacks what an algorithm needs. It is found before anything runs.
class ModelError : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace shoal
