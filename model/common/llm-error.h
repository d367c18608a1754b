// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ERROR_H
#define LLM_ERROR_H

#include <functional>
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
 * Bad input: a setting, a file or a topology. The message names the cause, and any attribute by
 * its full name.
 *
 * Most are thrown during set-up, by a helper or by an object that reads its attributes. Others
 * come out of Simulator::Run: applications check their settings when they start, and some faults
 * show only later, such as a step of no duration, a link that the flow transport cannot model or
 * a full disk. LlmStatsHelper::Finish throws if it cannot write the results.
 *
 * So put the set-up, Simulator::Run and Finish in one try block, print what() and end with a
 * failing status. Do not resume the simulation or use its figures, because the event that threw
 * is half done. Result files of earlier runs stay whole. LlmExperimentHelper::Main does all this.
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
 * As above, for a warning whose text holds figures. A sweep prints one warning for each code.
 * @param text what may make a result misleading, and what to do about it
 * @param code its kind, such as "extrapolated-steps"
 */
void LlmWarnWithCode(const std::string& text, const std::string& code);

/**
 * @ingroup llm-serving
 * While it exists, warnings go to its callback and not to standard error. Of several, the newest
 * gets them. At its end, LlmTakeWarnings forgets those that it got.
 */
class LlmWarningListener
{
  public:
    /// Gets the text, which it may reword for the run's summary, and the code or an empty one.
    using Handler = std::function<void(std::string& text, const std::string& code)>;

    /// @param handler called once for each text
    explicit LlmWarningListener(Handler handler);
    ~LlmWarningListener();

    LlmWarningListener(const LlmWarningListener&) = delete;
    LlmWarningListener& operator=(const LlmWarningListener&) = delete;

  private:
    Handler m_previous;    //!< Takes over again at the end
    size_t m_earlierCount; //!< How many warnings were kept at the start
};

/**
 * @ingroup llm-serving
 * @return the warnings given since the last call
 */
std::vector<std::string> LlmTakeWarnings();

} // namespace ns3

#endif // LLM_ERROR_H
