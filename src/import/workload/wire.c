#include "import/workload/wire.h"

/* The first two are those of Google's own parser. */
enum { MOST_BYTES = INT32_MAX, MOST_DEPTH = 100, MOST_MESSAGES = 1 << 22, MOST_FIELDS = 1 << 25 };

typedef struct {
  int32_t messages, fields;
  bool damaged;
} census;

static bool skip(sdla_bytes *rest, uint64_t length) {
  if (length > rest->length) return false;
  *rest = (sdla_bytes){rest->bytes + length, rest->length - length};
  return true;
}

static bool read_number(sdla_bytes *rest, uint64_t *out) {
  *out = 0;
  for (int shift = 0; shift < 64 && skip(rest, 1); shift += 7) {
    uint8_t byte = (uint8_t)rest->bytes[-1];
    *out |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

/* Only a field with a length has content. */
static bool read_field(sdla_bytes *rest, unsigned *out_number, sdla_bytes *out_content) {
  uint64_t key, value;
  if (!read_number(rest, &key) || key > UINT32_MAX) return false;
  *out_number = (unsigned)(key >> 3);
  *out_content = (sdla_bytes){0};
  switch (key & 7) {
  case PROTOBUF_C_WIRE_TYPE_VARINT: return read_number(rest, &value);
  case PROTOBUF_C_WIRE_TYPE_32BIT: return skip(rest, 4);
  case PROTOBUF_C_WIRE_TYPE_64BIT: return skip(rest, 8);
  case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
    if (!read_number(rest, &value)) return false;
    *out_content = (sdla_bytes){rest->bytes, value};
    return skip(rest, value);
  default: return false;
  }
}

static sdla_status survey(census *seen, const ProtobufCMessageDescriptor *type, sdla_bytes rest, int depth,
                          sdla_error *error) {
  if (depth > MOST_DEPTH) return SDLA_REFUSE(error, "its messages nest deeper than the limit of %d", MOST_DEPTH);
  if (++seen->messages > MOST_MESSAGES)
    return SDLA_REFUSE(error, "it has more than the limit of %d messages", MOST_MESSAGES);
  uint64_t singles = 0; /* a bit for each field */
  while (rest.length && !seen->damaged) {
    unsigned number;
    sdla_bytes content;
    if (!read_field(&rest, &number, &content)) return seen->damaged = true, SDLA_OK;
    if (++seen->fields > MOST_FIELDS) return SDLA_REFUSE(error, "it has more than the limit of %d fields", MOST_FIELDS);
    const ProtobufCFieldDescriptor *field =
        content.bytes ? protobuf_c_message_descriptor_get_field(type, number) : NULL;
    if (!field || field->type != PROTOBUF_C_TYPE_MESSAGE) continue;
    /* No writer splits a message, and protobuf-c takes quadratic time and memory to join the parts. */
    uint64_t bit = field->label == PROTOBUF_C_LABEL_REPEATED ? 0 : (uint64_t)1 << (field - type->fields) % 64;
    seen->damaged |= (singles & bit) != 0;
    singles |= bit;
    SDLA_TRY(survey(seen, field->descriptor, content, depth + 1, error));
  }
  return SDLA_OK;
}

static void *allocate(void *arena, size_t bytes) { return sdla_arena_allocate(arena, bytes + 1, 1); }
static void keep(void *arena, void *memory) { (void)arena, (void)memory; }

sdla_status sdla_wire_unpack(sdla_arena *arena, const ProtobufCMessageDescriptor *type, sdla_bytes bytes,
                             const ProtobufCMessage **out, sdla_error *error) {
  if (bytes.length > MOST_BYTES)
    return SDLA_REFUSE(error, "it is larger than the limit of 2 GiB; save its weights as external data");
  census seen = {0};
  SDLA_TRY(survey(&seen, type, bytes, 0, error));
  ProtobufCAllocator allocator = {allocate, keep, arena};
  *out = seen.damaged ? NULL : protobuf_c_message_unpack(type, &allocator, bytes.length, (const uint8_t *)bytes.bytes);
  return SDLA_OK;
}
