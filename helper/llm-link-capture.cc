// SPDX-License-Identifier: GPL-2.0-only

#include "llm-link-capture.h"

#include "ns3/llm-error.h"
#include "ns3/simulator.h"
#include "ns3/trace-helper.h"

#include <cerrno>
#include <cstring>

namespace ns3::llm
{

namespace
{

void
CheckCapture(const Ptr<PcapFileWrapper>& file, const std::string& path)
{
    if (file->Fail())
    {
        throw LlmError("cannot write '" + path + "': " + std::strerror(errno));
    }
}

} // namespace

void
CaptureLink(const std::string& path, Ptr<NetDevice> device)
{
    const auto file = CreateObject<PcapFileWrapper>();
    file->Open(path, std::ios::out);
    CheckCapture(file, path);
    file->Init(PcapHelper::DLT_PPP);
    const Callback<void, Ptr<const Packet>> write([file, path](Ptr<const Packet> packet) {
        file->Write(Simulator::Now(), packet);
        CheckCapture(file, path);
    });
    device->TraceConnectWithoutContext("PromiscSniffer", write);
    Simulator::ScheduleDestroy(
        +[](Ptr<PcapFileWrapper> ended, std::string name) {
            // A failure during the run has been thrown already.
            if (!ended->Fail())
            {
                ended->Close();
                CheckCapture(ended, name);
            }
        },
        file,
        path);
}

} // namespace ns3::llm
