// SPDX-License-Identifier: GPL-2.0-only

#include "llm-output-folder.h"

#include "../../../model/stats/llm-result-folder.h"
#include "llm-fingerprint.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <sys/file.h>
#include <unistd.h>

namespace ns3::llm
{

namespace
{

namespace fs = std::filesystem;

const std::string STAGES_PREFIX = ".llm-unfinished-";
constexpr size_t MAX_NAME_LENGTH = 120;
constexpr size_t PROBE_BYTES = 1 << 16;

[[noreturn]] void
RefuseFolder(const fs::path& path, const std::string& cause)
{
    throw LlmError("cannot write results to '" + path.string() + "': " + cause);
}

std::vector<fs::path>
ListEntries(const fs::path& directory)
{
    std::error_code ignored;
    return {fs::directory_iterator(directory, ignored), fs::directory_iterator()};
}

bool
StaysInside(const fs::path& name)
{
    return name.is_relative() && std::find(name.begin(), name.end(), "..") == name.end();
}

} // namespace

OutputFolder::OutputFolder(const fs::path& path, bool shared, std::ostream& notices)
    : m_path(path)
{
    std::error_code error;
    for (auto part = path; !part.empty() && !fs::exists(part, error) && part != part.parent_path();
         part = part.parent_path())
    {
        m_madeFolders.push_back(part);
    }
    try
    {
        if (fs::create_directories(path, error); error)
        {
            RefuseFolder(path, error.message());
        }
        if (shared)
        {
            // Another task may be about to use them.
            m_madeFolders.clear();
        }
        Lock(shared, notices);
        MakeStages();
        CheckReplaceable(m_path / ExperimentRecord::FILE_NAME,
                         ExperimentRecord::Read(m_path).has_value());
    }
    catch (...)
    {
        Release();
        throw;
    }
}

OutputFolder::~OutputFolder()
{
    Release();
}

const fs::path&
OutputFolder::GetPath() const
{
    return m_path;
}

void
OutputFolder::CheckRunFolder(const std::string& folder) const
{
    const auto directory = m_path / folder;
    if (!fs::exists(fs::symlink_status(directory)))
    {
        return;
    }
    if (!fs::is_directory(directory) || access(directory.c_str(), W_OK | X_OK) != 0)
    {
        RefuseFolder(directory,
                     fs::is_directory(directory) ? std::strerror(errno) : "not a folder");
    }
    const bool recorded = RunRecord::Read(directory).has_value();
    CheckReplaceable(directory / RunRecord::FILE_NAME, recorded);
    if (folder != RUNS && !recorded)
    {
        const ResultFolder refusesForeignFiles(directory);
    }
}

void
OutputFolder::CheckTable(const std::string& name) const
{
    const auto tables = ExperimentRecord::Read(m_path).value_or(ExperimentRecord()).tables;
    CheckReplaceable(m_path / name, std::count(tables.begin(), tables.end(), name) > 0);
}

void
OutputFolder::CheckInput(const fs::path& file) const
{
    const auto path = fs::canonical(file);
    const auto record = RunRecord::Read(path.parent_path());
    std::error_code ignored;
    if (record && record->files.count(path.filename().string()) > 0 &&
        fs::equivalent(m_path / record->folder, path.parent_path(), ignored))
    {
        throw LlmError("the input '" + file.string() + "' is one of the results in '" +
                       m_path.string() + "', which would be replaced; choose another --out");
    }
}

fs::path
OutputFolder::NameStage()
{
    return m_stages / std::to_string(m_stageCount++);
}

RunRecord
OutputFolder::Seal(const fs::path& stage, RunRecord record)
{
    for (const auto& entry : fs::recursive_directory_iterator(stage))
    {
        if (entry.is_regular_file() && entry.path() != stage / RunRecord::FILE_NAME)
        {
            record.files[entry.path().lexically_relative(stage).string()] = entry.file_size();
        }
    }
    record.Write(stage);
    return record;
}

void
OutputFolder::Publish(const fs::path& stage, RunRecord record)
{
    record = Seal(stage, record);
    const auto directory = m_path / record.folder;
    CheckRunFolder(record.folder);
    if (auto earlier = RunRecord::Read(directory))
    {
        earlier->folder = record.folder;
        RemoveRun(*earlier);
    }
    ResultFolder::RemoveResults(directory);
    fs::create_directories(directory.parent_path());
    if (!fs::exists(directory))
    {
        fs::rename(stage, directory);
        return;
    }

    // Other files are there. The summary comes last, since it marks a whole run.
    std::vector<std::string> names{RunRecord::FILE_NAME};
    for (const auto& [name, size] : record.files)
    {
        CheckReplaceable(directory / name);
        names.push_back(name);
    }
    std::stable_partition(names.begin(), names.end(), [](auto& n) { return n != "summary.json"; });
    for (const auto& name : names)
    {
        fs::create_directories((directory / name).parent_path());
        fs::rename(stage / name, directory / name);
    }
}

std::optional<RunRecord>
OutputFolder::FindRun(const std::string& folder) const
{
    auto record = RunRecord::Read(m_path / folder);
    const auto isWhole = [&](const auto& file) {
        std::error_code ignored;
        return fs::file_size(m_path / folder / file.first, ignored) == file.second;
    };
    if (record && std::all_of(record->files.begin(), record->files.end(), isWhole))
    {
        return record;
    }
    return std::nullopt;
}

size_t
OutputFolder::RemoveRuns(const std::function<bool(const RunRecord&)>& isStale)
{
    size_t count = 0;
    for (const auto& record : ListRuns())
    {
        if (isStale(record))
        {
            RemoveRun(record);
            ++count;
        }
    }
    if (count > 0)
    {
        rmdir((m_path / RUNS).c_str());
    }
    return count;
}

void
OutputFolder::StartOver(const ExperimentRecord& record)
{
    const auto earlier = ExperimentRecord::Read(m_path).value_or(ExperimentRecord());
    record.Write(m_path); // First, so that nothing is lost if it cannot be written
    ResultFolder::RemoveReport(m_path);
    for (const auto& table : earlier.tables)
    {
        if (StaysInside(table))
        {
            fs::remove(m_path / table);
        }
    }
}

void
OutputFolder::Announce() const
{
    if (const char* file = std::getenv("LLM_SERVING_OUT_FILE"))
    {
        std::ofstream(file) << fs::absolute(m_path).string() << '\n';
    }
}

void
OutputFolder::Lock(bool shared, std::ostream& notices)
{
    m_lock = open(m_path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (m_lock < 0)
    {
        RefuseFolder(m_path, std::strerror(errno));
    }
    // Some file systems have no locks; there the folder is used without one.
    const int mode = shared ? LOCK_SH : LOCK_EX;
    bool locked = flock(m_lock, mode | LOCK_NB) == 0;
    if (!locked && errno == EWOULDBLOCK)
    {
        notices << "Waiting for another program that writes to " << m_path.string() << '\n';
        locked = flock(m_lock, mode) == 0;
        fs::create_directories(m_path);
    }
    for (const auto& entry : locked && !shared ? ListEntries(m_path) : std::vector<fs::path>())
    {
        if (entry.filename().string().rfind(STAGES_PREFIX, 0) == 0)
        {
            std::error_code ignored;
            fs::remove_all(entry, ignored);
        }
    }
}

void
OutputFolder::MakeStages()
{
    auto name = (fs::absolute(m_path) / (STAGES_PREFIX + "XXXXXX")).string();
    if (mkdtemp(name.data()) == nullptr)
    {
        RefuseFolder(m_path, std::strerror(errno));
    }
    m_stages = name;
    std::ofstream probe(m_stages / "probe");
    probe << std::string(PROBE_BYTES, ' ');
    probe.close();
    if (!probe)
    {
        RefuseFolder(m_path, std::strerror(errno));
    }
    fs::remove(m_stages / "probe");
}

void
OutputFolder::Release() noexcept
{
    std::error_code ignored;
    if (!m_stages.empty())
    {
        fs::remove_all(m_stages, ignored);
    }
    for (const auto& folder : m_madeFolders)
    {
        rmdir(folder.c_str());
    }
    if (m_lock >= 0)
    {
        close(m_lock);
    }
}

std::vector<RunRecord>
OutputFolder::ListRuns() const
{
    std::vector<RunRecord> records;
    for (const auto& parent : {fs::path(), fs::path(RUNS)})
    {
        for (const auto& entry : ListEntries(m_path / parent))
        {
            const auto record = RunRecord::Read(entry);
            if (record && record->folder == parent / entry.filename())
            {
                records.push_back(*record);
            }
        }
    }
    return records;
}

void
OutputFolder::RemoveRun(const RunRecord& record)
{
    const auto directory = m_path / record.folder;
    ResultFolder::RemoveResults(directory);
    for (const auto& [name, size] : record.files)
    {
        if (StaysInside(name))
        {
            fs::remove(directory / name);
            rmdir((directory / name).parent_path().c_str());
        }
    }
    fs::remove(directory / RunRecord::FILE_NAME);
    rmdir(directory.c_str());
}

std::string
MakeFolderName(const std::string& text)
{
    auto name = text.substr(0, MAX_NAME_LENGTH);
    std::replace_if(
        name.begin(),
        name.end(),
        [](unsigned char c) {
            return std::isalnum(c) == 0 && std::string_view("-_=+:.").find(c) == std::string::npos;
        },
        '-');
    return name == text ? name : name + "-" + HashText(text).substr(0, 8);
}

} // namespace ns3::llm
