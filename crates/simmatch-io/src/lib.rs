//! Reads recordings and writes arrays and models.
