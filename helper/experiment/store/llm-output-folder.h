// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_OUTPUT_FOLDER_H
#define LLM_OUTPUT_FOLDER_H

#include "llm-records.h"

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace ns3::llm
{

/**
 * The folder of an experiment. A run is made in a stage, which is a hidden folder within it, and
 * published by moving its files into place. Failures throw LlmError.
 *
 * Invariants:
 * - A run's folder with a summary.json holds one whole run: that file comes last and goes first.
 * - Only our own files are removed or replaced (see CheckReplaceable).
 * - One program holds the folder's lock, or else several tasks of one experiment share it. Only a
 *   sole holder removes the stages that a killed program has left.
 * - If nothing is published, the disk is left as it was found.
 */
class OutputFolder
{
  public:
    static constexpr auto RUNS = "runs";

    /// Makes the folder, checks that it can be written, and waits for other users of it.
    /// @param shared whether other tasks of the same experiment may use it at once
    /// @param notices told if it has to wait
    OutputFolder(const std::filesystem::path& path, bool shared, std::ostream& notices);

    /// Removes what was not published, and the folders that were made for nothing.
    ~OutputFolder();

    OutputFolder(const OutputFolder&) = delete;
    OutputFolder& operator=(const OutputFolder&) = delete;

    const std::filesystem::path& GetPath() const;

    /// Throws if a run could not be published there without harm to another's file.
    void CheckRunFolder(const std::string& folder) const;

    /// Throws if a file of that name is there and is not ours.
    void CheckTable(const std::string& name) const;

    /// Throws if the file is a result here, which the experiment would remove.
    void CheckInput(const std::filesystem::path& file) const;

    /// Where a run is made. The folder does not exist yet.
    std::filesystem::path NameStage();

    /// Writes the record of a staged run, with its files. Publish does so too; call this first to
    /// meet a full disk before anything is removed.
    static RunRecord Seal(const std::filesystem::path& stage, RunRecord record);

    /// Moves a staged run to record.folder, in place of any earlier one.
    void Publish(const std::filesystem::path& stage, RunRecord record);

    /// The record of a run whose files are all there.
    std::optional<RunRecord> FindRun(const std::string& folder) const;

    /// @return how many were removed
    size_t RemoveRuns(const std::function<bool(const RunRecord&)>& isStale);

    /// Removes the experiment's tables and report, and writes its new record.
    void StartOver(const ExperimentRecord& record);

    /// Tells a calling script, through LLM_SERVING_OUT_FILE, where results are.
    void Announce() const;

  private:
    void Lock(bool shared, std::ostream& notices);
    void MakeStages();
    void Release() noexcept;
    std::vector<RunRecord> ListRuns() const;
    void RemoveRun(const RunRecord& record);

    std::filesystem::path m_path;
    std::vector<std::filesystem::path> m_madeFolders; ///< The innermost first
    std::filesystem::path m_stages;
    size_t m_stageCount{0};
    int m_lock{-1};
};

/// A name for a folder from a user's text: short, harmless, and different for different texts.
std::string MakeFolderName(const std::string& text);

} // namespace ns3::llm

#endif // LLM_OUTPUT_FOLDER_H
