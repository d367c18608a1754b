// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ERROR_H
#define LLM_ERROR_H

#include <stdexcept>
#include <string>
#include <vector>

/**
 * @defgroup llm-serving LLM serving
 * LLM inference servers and their clients.
 */

namespace ns3
{

/**
 * @ingroup llm-serving
 * Bad input: a setting, a file or a topology. The message names the cause.
 */
class LlmError : public std::runtime_error
{
  public:
    using std::runtime_error::runtime_error;
};

/**
 * @ingroup llm-serving
 * Prints a warning on standard error, once for each text, and keeps it for the run's summary.
 * @param text what may make a result misleading, and what to do about it
 */
void LlmWarn(const std::string& text);

/**
 * @ingroup llm-serving
 * @return the warnings given since the last call
 */
std::vector<std::string> LlmTakeWarnings();

} // namespace ns3

#endif // LLM_ERROR_H
