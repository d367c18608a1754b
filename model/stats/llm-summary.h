// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SUMMARY_H
#define LLM_SUMMARY_H

#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace ns3
{

/**
 * @ingroup llm-serving
 * The figures of one run, under the keys of summary.json.
 */
class LlmSummary
{
  public:
    /// Null (a statistic of nothing), a flag, a count, a number or a text.
    using Value = std::variant<std::monostate, bool, uint64_t, double, std::string>;

    /// Each setting's value, or its different values where objects disagree.
    using Settings = std::map<std::string, std::vector<std::string>>;

    /// Makes a summary with no figures.
    LlmSummary();

    /**
     * @param directory a result folder
     * @return its summary.json; throws LlmError if that is missing, damaged or of a newer format
     */
    static LlmSummary Read(const std::string& directory);

    /**
     * @param text what ToJson gave
     * @return the summary; throws LlmError as Read does
     */
    static LlmSummary FromJson(const std::string& text);

    /**
     * Prints a table with a column for each run, headed by its label.
     * @param out where to print
     * @param runs the runs to compare
     */
    static void PrintTable(std::ostream& out, const std::vector<LlmSummary>& runs);

    /// @return the text of summary.json
    std::string ToJson() const;

    /// @return the keys in the file's order, without "config"
    std::vector<std::string> GetKeys() const;

    /**
     * @param key a key
     * @return whether the summary has it, be its value null or not
     */
    bool Has(const std::string& key) const;

    /**
     * @param key such as "p99_ttft_ms", or "class.chat.p99_ttft_ms" for one class
     * @return the figure: NaN for null, 0 or 1 for a flag; throws LlmError for an unknown key
     */
    double Get(const std::string& key) const;

    /**
     * @param key a key, such as "label" or "cost_model"
     * @return the value in full precision, empty for null; throws LlmError for an unknown key
     */
    std::string GetText(const std::string& key) const;

    /**
     * Adds or replaces a value. A number that is not finite becomes null.
     * @param key its key
     * @param value the value
     */
    void Set(const std::string& key, Value value);

    /// @return the names of the request classes, sorted
    std::vector<std::string> GetClasses() const;

    /// @return the warnings that the run gave
    std::vector<std::string> GetWarnings() const;

    /// @return the settings, the seed and the versions
    const Settings& GetConfig() const;

    /// @param config the settings, the seed and the versions
    void SetConfig(Settings config);

  private:
    /**
     * @param key a key
     * @return its position, or the number of keys if it is not there
     */
    size_t Find(const std::string& key) const;

    /**
     * @param key a key
     * @return its value; throws LlmError if there is none
     */
    const Value& At(const std::string& key) const;

    std::vector<std::pair<std::string, Value>> m_values; //!< In the file's order
    Settings m_config;                                   //!< The "config" object
};

/**
 * Prints the table of one run.
 * @param out where to print
 * @param summary the run
 * @return the stream
 */
std::ostream& operator<<(std::ostream& out, const LlmSummary& summary);

} // namespace ns3

#endif // LLM_SUMMARY_H
