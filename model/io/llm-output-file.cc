// SPDX-License-Identifier: GPL-2.0-only

#include "llm-output-file.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/file.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace ns3::llm
{

namespace
{
constexpr size_t BUFFER_BYTES = size_t{1} << 16;

std::filesystem::path
GetHiddenPath(const std::filesystem::path& path)
{
    return path.parent_path() / ("." + path.filename().string() + ".partial");
}

/// False if a live writer has the file. Some file systems have no locks; there it is true.
bool
Lock(int descriptor)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}
} // namespace

OutputFile::OutputFile(std::filesystem::path path)
    : m_path(std::move(path)),
      m_hiddenPath(GetHiddenPath(m_path))
{
    std::error_code error;
    if (m_path.has_parent_path())
    {
        std::filesystem::create_directories(m_path.parent_path(), error);
    }
    if (error)
    {
        Fail(error.value());
    }
    if (std::filesystem::is_directory(m_path, error))
    {
        Fail(EISDIR);
    }
    m_descriptor = open(m_hiddenPath.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (m_descriptor < 0)
    {
        Fail(errno);
    }
    if (!Lock(m_descriptor))
    {
        close(m_descriptor);
        throw LlmError("cannot write " + m_path.string() + ": another run is writing it");
    }
    if (ftruncate(m_descriptor, 0) != 0)
    {
        const int cause = errno;
        close(m_descriptor);
        Fail(cause);
    }
}

OutputFile::~OutputFile()
{
    if (m_descriptor >= 0)
    {
        unlink(m_hiddenPath.c_str());
        close(m_descriptor);
    }
}

void
OutputFile::RemoveAbandoned(const std::filesystem::path& path)
{
    const auto hidden = GetHiddenPath(path);
    if (const int file = open(hidden.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW); file >= 0)
    {
        if (Lock(file))
        {
            unlink(hidden.c_str());
        }
        close(file);
    }
}

void
OutputFile::Write(std::string_view text)
{
    Advance(std::copy(text.begin(), text.end(), Reserve(text.size())));
}

void
OutputFile::Flush()
{
    for (size_t done = 0; done < m_used;)
    {
        const auto written = write(m_descriptor, m_buffer.data() + done, m_used - done);
        if (written < 0 && errno != EINTR)
        {
            Fail(errno);
        }
        done += std::max<ssize_t>(written, 0);
    }
    m_used = 0;
}

void
OutputFile::Commit()
{
    Flush();
    // Network file systems report a failed write only on a close. The copy keeps the lock.
    if (close(dup(m_descriptor)) != 0 || rename(m_hiddenPath.c_str(), m_path.c_str()) != 0)
    {
        Fail(errno);
    }
    close(std::exchange(m_descriptor, -1));
}

void
OutputFile::MakeRoom(size_t size)
{
    Flush();
    m_buffer.resize(std::max({size, m_buffer.size(), BUFFER_BYTES}));
}

void
OutputFile::Fail(int error) const
{
    throw LlmError("cannot write " + m_path.string() + ": " +
                   std::generic_category().message(error));
}

} // namespace ns3::llm
