// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FINGERPRINT_H
#define LLM_FINGERPRINT_H

#include "../cli/llm-settings.h"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace ns3::llm
{

/// The files that the settings name as input.
std::vector<std::filesystem::path> ListInputs(const Settings& settings);

/// Sixteen hexadecimal digits.
std::string HashText(const std::string& text);

/// Tells whether a stored run is the one that would be made now.
class Fingerprinter
{
  public:
    explicit Fingerprinter(const std::string& program);

    /// Covers the settings, the content of their input files, changed attribute defaults, the
    /// program and its ns-3 libraries.
    std::string Of(const Settings& settings);

  private:
    const std::string& OfFile(const std::filesystem::path& path);

    std::map<std::filesystem::path, std::string> m_files;
    std::string m_program;
};

} // namespace ns3::llm

#endif // LLM_FINGERPRINT_H
