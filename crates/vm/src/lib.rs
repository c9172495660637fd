//! The VM spec, its planner and its executor.
