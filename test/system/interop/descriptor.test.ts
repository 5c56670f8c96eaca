// proto/a2a.proto is our own statement of the protocol's schema. This holds it to the normative one.
import { MapField, type Namespace } from "protobufjs";
import { expect, it } from "vitest";
import { python, startProgram } from "../../support/programs.ts";
import { loadWireSchema } from "../../support/wire-schema.ts";

const normative = JSON.parse(
  await startProgram([python("sdk"), "test/peers/python/descriptor.py"]).readLine(),
);
const ours = loadWireSchema({ keepCase: true }).lookup(normative.package) as Namespace;

function byName(declarations, describe) {
  return Object.fromEntries(declarations.map((declaration) => [declaration.name, describe(declaration)]));
}

function oursWith(member) {
  return ours.nestedArray.filter((declaration) => member in declaration);
}

function normativeType({ typeName, type }) {
  return typeName ?? type.replace("TYPE_", "").toLowerCase();
}

function normativeField(message, field) {
  const entry = message.nestedType?.find(
    ({ name, options }) => options?.mapEntry && field.typeName?.endsWith(`.${name}`),
  );
  return {
    number: field.number,
    type: entry ? entry.field.map(normativeType) : normativeType(field),
    repeated: !entry && field.label === "LABEL_REPEATED",
    optional: Boolean(field.proto3Optional),
    oneof: field.proto3Optional ? undefined : message.oneofDecl?.[field.oneofIndex]?.name,
    required: Boolean(field.options?.["[google.api.field_behavior]"]?.includes("REQUIRED")),
  };
}

function ourField(field) {
  const type = field.resolvedType?.fullName ?? field.type;
  const optional = Boolean(field.options?.proto3_optional);
  return {
    number: field.id,
    type: field instanceof MapField ? [field.keyType, type] : type,
    repeated: field.repeated,
    optional,
    oneof: optional ? undefined : field.partOf?.name,
    required: Boolean(field.options?.["(required)"]),
  };
}

it("has the same messages, with the same fields, types, presence and requirements", () => {
  expect(byName(oursWith("fields"), (message) => byName(message.fieldsArray, ourField))).toEqual(
    byName(normative.messageType, (message) =>
      byName(message.field, (field) => normativeField(message, field)),
    ),
  );
});

it("has the same enums", () => {
  expect(byName(oursWith("values"), ({ values }) => ({ ...values }))).toEqual(
    byName(normative.enumType, ({ value }) => byName(value, ({ number }) => number)),
  );
});

it("has the same service methods", () => {
  const ourMethod = (method) => ({
    request: method.resolvedRequestType.fullName,
    response: method.resolvedResponseType.fullName,
    streams: [method.requestStream, method.responseStream].map(Boolean),
  });
  const normativeMethod = (method) => ({
    request: method.inputType,
    response: method.outputType,
    streams: [method.clientStreaming, method.serverStreaming].map(Boolean),
  });
  expect(byName(oursWith("methods"), (service) => byName(service.methodsArray, ourMethod))).toEqual(
    byName(normative.service, (service) => byName(service.method, normativeMethod)),
  );
});
