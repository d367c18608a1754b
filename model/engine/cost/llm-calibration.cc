// SPDX-License-Identifier: GPL-2.0-only

#include "llm-calibration.h"

#include "../../io/llm-json-file.h"
#include "../../io/llm-json-writer.h"

#include <iomanip>
#include <sstream>

namespace ns3::llm
{

namespace
{

constexpr uint32_t FORMAT_VERSION = 1;

} // namespace

Calibration
Calibration::Load(const std::string& path)
{
    const JsonFile file(path);
    if (const auto version = file.GetPositiveCount("format_version"); version != FORMAT_VERSION)
    {
        file.Refuse("format_version",
                    "is " + std::to_string(version) + ", and this release reads only " +
                        std::to_string(FORMAT_VERSION));
    }
    Calibration calibration;
    calibration.scale = file.FindNumber("scale").value_or(0);
    if (calibration.scale <= 0)
    {
        file.Refuse("scale", "must be a number above 0; is this a file of llm-calibrate?");
    }
    calibration.costModel = file.FindText("cost_model").value_or("");
    if (calibration.costModel.empty())
    {
        file.Refuse("cost_model", "is missing");
    }
    calibration.command = file.FindText("command").value_or("");
    return calibration;
}

std::string
Calibration::ToJson() const
{
    std::ostringstream digits;
    digits << std::setprecision(9) << scale;
    JsonWriter file(1);
    file.Add("format_version", FORMAT_VERSION).Add("cost_model", costModel.c_str());
    return file.AddJson("scale", digits.str()).Add("command", command.c_str()).GetText() + '\n';
}

} // namespace ns3::llm
