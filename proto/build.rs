//! Compiles the `.proto` files in Rust, so that no `protoc` is needed.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=fifteen");
    let descriptors = protox::compile(["fifteen/v1/coordinator.proto"], ["."])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    // In JSON the two sizes are one field, which is a number or a string.
    let (size, large_size) = (".fifteen.v1.Status.coset_size", ".fifteen.v1.Status.large_coset_size");
    tonic_prost_build::configure()
        .bytes(".fifteen.v1.Chunk")
        .field_attribute(".fifteen.v1.Chunk.content", "#[serde(skip)]")
        .message_attribute(".", "#[derive(serde::Serialize)]")
        .field_attribute(size, r#"#[serde(skip_serializing_if = "crate::is_zero")]"#)
        .field_attribute(large_size, r#"#[serde(rename = "coset_size", skip_serializing_if = "String::is_empty")]"#)
        .compile_fds(descriptors)?;
    Ok(())
}
