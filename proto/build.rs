//! Compiles the `.proto` files in Rust, so that no `protoc` is needed.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=fifteen");
    let descriptors = protox::compile(["fifteen/v1/coordinator.proto"], ["."])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    tonic_prost_build::configure()
        .bytes(".fifteen.v1.Chunk")
        .message_attribute(".fifteen.v1.Status", "#[derive(serde::Serialize)]")
        .message_attribute(".fifteen.v1.SweepStatus", "#[derive(serde::Serialize)]")
        .message_attribute(".fifteen.v1.DepthCount", "#[derive(serde::Serialize)]")
        .message_attribute(".fifteen.v1.WorkerStatus", "#[derive(serde::Serialize)]")
        .field_attribute(".fifteen.v1.Status.coset_size", r#"#[serde(serialize_with = "crate::number_if_small")]"#)
        .field_attribute(".fifteen.v1.Status.goal", r#"#[serde(skip_serializing_if = "Option::is_none")]"#)
        .compile_fds(descriptors)?;
    Ok(())
}
