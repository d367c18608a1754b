// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_GUNZIP_H
#define LLM_GUNZIP_H

#include "llm-byte-reader.h"

namespace ns3::llm
{

/// Inflates a gzip file (RFC 1952) of one or more members, and checks each one's CRC and length.
ByteReader Gunzip(ByteReader compressed);

} // namespace ns3::llm

#endif // LLM_GUNZIP_H
