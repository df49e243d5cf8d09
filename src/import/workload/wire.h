/* Protocol buffers as they lie in a file. */
#pragma once

#include "base/file.h"

#include <protobuf-c/protobuf-c.h>

/* Unpacks a message into the arena, or gives NULL if the bytes are not one. protobuf-c recurses and allocates as far as
 * a file says, so a file beyond the limits on nesting and counts is refused first. */
sdla_status sdla_wire_unpack(sdla_arena *arena, const ProtobufCMessageDescriptor *type, sdla_bytes bytes,
                             const ProtobufCMessage **out, sdla_error *error);
