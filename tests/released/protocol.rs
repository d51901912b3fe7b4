//! The protocol may gain messages, fields and calls. It may not lose or change any.

use std::collections::BTreeSet;

use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};

/// All that a client may rely on, a line each. Names count, since grpcurl and the JSON status use them.
fn promises(set: &FileDescriptorSet) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for file in &set.file {
        add_types(file.package(), &file.message_type, &file.enum_type, &mut lines);
        for service in &file.service {
            lines.extend(service.method.iter().map(|call| {
                let name = [file.package(), service.name(), call.name()].join(".");
                let streams = (call.client_streaming(), call.server_streaming());
                format!("{name}({}) gives {}, streams {streams:?}", call.input_type(), call.output_type())
            }));
        }
    }
    lines
}

fn add_types(scope: &str, messages: &[DescriptorProto], enums: &[EnumDescriptorProto], lines: &mut BTreeSet<String>) {
    for choice in enums {
        let name = choice.name();
        lines.extend(choice.value.iter().map(|value| format!("{scope}.{name}.{} = {}", value.name(), value.number())));
    }
    for message in messages {
        let scope = format!("{scope}.{}", message.name());
        lines.insert(scope.clone());
        lines.extend(message.field.iter().map(|field| {
            // An `optional` field is a oneof of its own, so this covers presence too.
            let oneof = field.oneof_index.map(|index| message.oneof_decl[index as usize].name());
            let kind = (field.label(), field.r#type(), field.type_name(), oneof, field.json_name());
            format!("{scope}.{} = {}: {kind:?}", field.name(), field.number())
        }));
        add_types(&scope, &message.nested_type, &message.enum_type, lines);
    }
}

fn broken_by(today: &FileDescriptorSet) -> Vec<String> {
    let released = FileDescriptorSet::decode(&*std::fs::read(crate::fixture("descriptors.bin")).unwrap()).unwrap();
    promises(&released).difference(&promises(today)).cloned().collect()
}

fn today() -> FileDescriptorSet {
    FileDescriptorSet::decode(fifteen_proto::DESCRIPTORS).unwrap()
}

#[test]
fn the_protocol_keeps_all_that_was_released() {
    assert_eq!(broken_by(&today()), [""; 0]);
}

#[test]
fn each_kind_of_breaking_change_is_caught_and_an_addition_is_not() {
    let after = |change: fn(&mut DescriptorProto)| {
        let mut set = today();
        let mut messages = set.file.iter_mut().flat_map(|file| &mut file.message_type);
        change(messages.find(|message| message.name() == "DepthCount").unwrap());
        broken_by(&set)
    };
    let breaks: [fn(&mut DescriptorProto); 7] = [
        |message| drop(message.field.remove(1)),
        |message| message.field[1].number = Some(99),
        |message| message.field[1].name = Some("states".into()),
        |message| message.field[1].set_type(Type::Uint32),
        |message| message.field[1].set_label(Label::Repeated),
        |message| message.name = Some("Row".into()),
        |message| {
            message.field[1].oneof_index = Some(message.oneof_decl.len() as i32);
            message.oneof_decl.push(Default::default());
        },
    ];
    for change in breaks {
        assert!(after(change).iter().any(|line| line.starts_with("fifteen.v1.DepthCount.positions = 2")));
    }
    assert_eq!(after(|message| message.field.push(Default::default())), [""; 0]);

    let mut set = today();
    let service = set.file.iter_mut().flat_map(|file| &mut file.service).find(|it| it.name() == "Coordinator").unwrap();
    service.method[0].server_streaming = Some(true);
    assert!(matches!(&broken_by(&set)[..], [line] if line.starts_with("fifteen.v1.Coordinator.")));
}
