#pragma once

#include "machine/fact.hpp"

namespace gpuready {

/// What one call of pip, uv, Poetry or conda is asked for, with every file that it names read.
struct PackageInstall {
  SourceLine place;
  /// As written: "torch==2.6.0", "jax[cuda12]". A wheel with a tag such as +cu121 counts as its name and version.
  Strings requirements;
  Strings constraints;
  /// The names of packages that it installs in a build that cannot be told: from source, or with conda.
  Strings opaque;
  /// It also installs a project or an archive that has no name here.
  bool has_unnamed = false;
  /// The index in place of PyPI, if any, and the further indexes and pages of links.
  std::string index;
  Strings other_sources;
  /// The files of requirements that could not be read.
  std::vector<Unknown> unread;

  bool removes = false;
  /// It replaces a package that is there, even if that fits.
  bool upgrades = false;
  /// Its constraints are the output of pip freeze.
  bool keeps_installed = false;
  bool without_dependencies = false;
  /// It may not run.
  bool conditional = false;
  /// It is the first to install into a new environment.
  bool starts_environment = false;
};

}  // namespace gpuready
