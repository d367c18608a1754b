// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_BYTE_READER_H
#define LLM_BYTE_READER_H

#include <cstddef>
#include <functional>
#include <string>

namespace ns3::llm
{

/// Puts up to `size` bytes into `buffer` and returns how many; 0 only at the end. Throws LlmError,
/// without a position, which the caller knows better.
using ByteReader = std::function<std::size_t(char* buffer, std::size_t size)>;

/// Reads a plain file. A pipe is refused, as a trace is read more than once.
ByteReader ReadFile(const std::string& path);

/// Undoes gzip and UTF-16 where the bytes show them, and refuses files that are known not to be
/// text.
ByteReader DecodeText(ByteReader bytes);

} // namespace ns3::llm

#endif // LLM_BYTE_READER_H
