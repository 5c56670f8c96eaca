"""Prints the normative A2A descriptor that ships inside a2a-sdk, as one line of JSON."""

import json

from a2a.types import a2a_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import MessageToDict

print(json.dumps(MessageToDict(FileDescriptorProto.FromString(a2a_pb2.DESCRIPTOR.serialized_pb))))
