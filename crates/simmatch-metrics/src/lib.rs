//! Scores for subspaces, clusterings, sources, filters and representations.
