// SPDX-License-Identifier: GPL-2.0-only

#include "llm-replay.h"

#include "../../../model/io/llm-csv-row.h"
#include "../../../model/io/llm-output-file.h"
#include "../../../model/io/llm-text.h"

#include "ns3/llm-error.h"
#include "ns3/llm-experiment-helper.h"

#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <unistd.h>
#include <utility>

namespace ns3::llm
{

namespace
{

namespace fs = std::filesystem;

/// Takes what is written to a stream, while it exists.
class Capture
{
  public:
    explicit Capture(std::ostream& stream)
        : m_stream(stream),
          m_original(stream.rdbuf(&m_text))
    {
    }

    ~Capture()
    {
        m_stream.rdbuf(m_original);
    }

    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;

    std::string GetText() const
    {
        return m_text.str();
    }

  private:
    std::stringbuf m_text;
    std::ostream& m_stream;
    std::streambuf* m_original;
};

} // namespace

Replay::Replay(LlmExperimentHelper& experiment,
               std::vector<std::string> args,
               const MeasuredRun& measured,
               bool ownTrace)
    : m_experiment(experiment),
      m_args(std::move(args)),
      m_measured(measured),
      m_ownTrace(ownTrace)
{
    auto name = (fs::temp_directory_path() / "llm-calibrate-XXXXXX").string();
    if (!mkdtemp(name.data()))
    {
        throw LlmError("cannot make the scratch folder " + name);
    }
    m_folder = name;
}

Replay::~Replay()
{
    std::error_code ignored;
    fs::remove_all(m_folder, ignored);
}

std::string
Replay::WriteTrace() const
{
    std::ostringstream text;
    text << "arrival_s,prompt_tokens,output_tokens\n" << std::fixed << std::setprecision(9);
    for (const auto& request : m_measured.requests)
    {
        text << request.sent - m_measured.requests.front().sent << ',' << request.promptTokens
             << ',' << request.outputTokens << '\n';
    }
    const auto path = m_folder / "measured.csv";
    OutputFile file(path);
    file.Write(text.str());
    file.Commit();
    return path.string();
}

fs::path
Replay::Simulate(double scale) const
{
    auto args = m_args;
    args.push_back("--out=" + (m_folder / "out").string());
    args.push_back("--costScale=" + FormatNumber(scale));
    if (!m_ownTrace)
    {
        args.push_back("--trace=" + WriteTrace());
        args.insert(args.end(), m_measured.pacingFlags.begin(), m_measured.pacingFlags.end());
    }
    const Capture table(std::cout);
    const Capture messages(std::cerr);
    if (m_experiment.Main(args) != EXIT_SUCCESS)
    {
        const std::string mark = "error: ";
        const auto text = "\n" + messages.GetText();
        const auto start = text.find("\n" + mark);
        throw LlmError(std::string(
            Trim(text.substr(start == std::string::npos ? 0 : start + 1 + mark.size()))));
    }
    std::vector<fs::path> folders;
    for (const auto& entry : fs::directory_iterator(m_folder / "out"))
    {
        if (fs::exists(entry.path() / "summary.json"))
        {
            folders.push_back(entry.path());
        }
    }
    if (folders.size() != 1)
    {
        throw LlmError("a calibration needs one run of one policy: that of the measured engine");
    }
    return folders.front();
}

Replay::Result
Replay::Run(double scale) const
{
    const auto folder = Simulate(scale);
    std::map<std::string, TimedRequest> simulated;
    for (const auto& request : MeasuredRun::Read((folder / "requests.csv").string()).requests)
    {
        simulated[request.id] = request;
    }
    Result result{{}, LlmSummary::Read(folder.string())};
    for (const auto& measured : m_measured.requests)
    {
        const auto found =
            simulated.extract(m_ownTrace ? measured.id : std::to_string(result.requests.size()));
        if (!found)
        {
            throw LlmError("request " + measured.id +
                           " completed in the measured run but not in the simulation; check " +
                           (m_ownTrace ? "that --trace has each measured id once, and " : "") +
                           "--kvTokens, --model and --timeout");
        }
        const auto& request = found.mapped();
        if (request.promptTokens != measured.promptTokens ||
            request.outputTokens != measured.outputTokens)
        {
            throw LlmError(
                "request " + measured.id +
                " has other lengths in the simulation than in the measured run; check --trace");
        }
        result.requests.push_back(request);
    }
    return result;
}

} // namespace ns3::llm
