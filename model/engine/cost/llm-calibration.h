// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CALIBRATION_H
#define LLM_CALIBRATION_H

#include <string>

namespace ns3::llm
{

/// A cost model's scale, as fitted to a measured run and kept in a file.
struct Calibration
{
    /// Throws LlmError if the file is not a calibration of a version that this code knows.
    static Calibration Load(const std::string& path);

    /// The contents of the file.
    std::string ToJson() const;

    std::string costModel; ///< What was scaled, as LlmCostModel::GetKey gives it
    double scale{1};
    std::string command; ///< How it was fitted; only a record
};

} // namespace ns3::llm

#endif // LLM_CALIBRATION_H
