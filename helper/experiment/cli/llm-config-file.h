// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CONFIG_FILE_H
#define LLM_CONFIG_FILE_H

#include <string>
#include <vector>

namespace ns3::llm
{

/// A line of a ConfigStore file.
struct ConfigEntry
{
    std::string name;  ///< An attribute's full name, a global value or a Config path
    std::string value; ///< As text
    std::string place; ///< The file, and the line if known
};

/// Reads a ConfigStore file in raw text or XML. Unlike ConfigStore, it refuses what it cannot read.
std::vector<ConfigEntry> ReadConfigFile(const std::string& path);

} // namespace ns3::llm

#endif // LLM_CONFIG_FILE_H
