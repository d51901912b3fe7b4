//! A sweep's level files, in a store or held by workers. The cluster's tests have the real engine and the network.

mod chain;
mod machine;
mod rules;
mod schedules;
mod world;
