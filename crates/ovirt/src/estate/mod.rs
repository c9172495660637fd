//! What only an engine has: networks, profiles, security groups, tags and affinity groups.
