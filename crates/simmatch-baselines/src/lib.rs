//! The methods that similarity matching is compared with.
