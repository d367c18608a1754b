// SPDX-License-Identifier: GPL-2.0-only

#include "model/transport/link/llm-link-trace-file.h"
#include "model/transport/llm-link-schedule.h"

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"
#include "ns3/point-to-point-helper.h"

#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>
#include <random>
#include <unistd.h>

using namespace ns3;

namespace
{

constexpr int64_t MS = 1'000'000;
using Times = std::vector<int64_t>;

/// Two nodes on a link of 1 Gb/s and 5 ms, with no IP.
class LinkTest : public testing::Test
{
  protected:
    LinkTest()
    {
        PointToPointHelper helper;
        helper.SetDeviceAttribute("DataRate", StringValue("1Gbps"));
        helper.SetChannelAttribute("Delay", StringValue("5ms"));
        link = helper.Install(NodeContainer(2));
        for (uint32_t i = 0; i < 2; ++i)
        {
            link.Get(i)->TraceConnectWithoutContext("MacRx", MakeCallback(&LinkTest::Note, this));
        }
    }

    ~LinkTest() override
    {
        Simulator::Destroy();
        LlmTakeWarnings();
        std::filesystem::remove(path);
    }

    const std::string& Save(const std::string& text) const
    {
        std::ofstream(path, std::ios::binary) << text;
        return path;
    }

    /// A frame of 10,000 bits unless another size is given, PPP's 2 bytes included.
    void SendAt(int64_t time, uint32_t bytes = 1250, uint32_t end = 0) const
    {
        Simulator::Schedule(Time(time), [device = link.Get(end), bytes] {
            device->Send(Create<Packet>(bytes - 2), device->GetBroadcast(), 0x800);
        });
    }

    Times Run()
    {
        Simulator::Run();
        return arrivals;
    }

    std::string GetRefusal(const std::string& text, Time period = Time(0)) const
    {
        try
        {
            llm::ReadLinkTrace(Save(text), period);
        }
        catch (const LlmError& error)
        {
            return error.what();
        }
        return "accepted";
    }

    void Note(Ptr<const Packet> packet)
    {
        arrivals.push_back(Simulator::Now().GetTimeStep());
        sizes.push_back(packet->GetSize());
    }

    const std::string path = testing::TempDir() + "link-test-" + std::to_string(getpid());
    NetDeviceContainer link;
    Times arrivals;
    std::vector<uint32_t> sizes;
};

} // namespace

TEST(LinkSchedule, OutagesMergeAsTheirUnion)
{
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round)
    {
        llm::LinkSchedule schedule;
        std::vector<bool> down(60);
        for (int i = 0; i < 6; ++i)
        {
            const int start = random() % 50;
            const int end = start + random() % 8;
            schedule.AddOutage(start, end);
            std::fill(down.begin() + start, down.begin() + end, true);
        }
        for (int time = 0; time < 60; ++time)
        {
            const auto change = std::find(down.begin() + time, down.end(), !down[time]);
            ASSERT_EQ(schedule.GetState(time).down, down[time]);
            ASSERT_EQ(schedule.GetNextChange(time),
                      change == down.end() ? llm::LinkSchedule::NEVER : change - down.begin());
        }
    }
}

TEST_F(LinkTest, AScheduleTakesNoEvents)
{
    EXPECT_EQ(llm::LinkSchedule::Find(link.Get(0)), nullptr);
    LlmTopologyHelper::AddLinkTrace(link, Save("time_s,rate_mbps\n0,1\n1,2\n"), Seconds(3));
    LlmTopologyHelper::AddOutage(link, Seconds(5), Seconds(10));
    Run();
    EXPECT_EQ(Simulator::Now(), Time(0));

    const auto* schedule = llm::LinkSchedule::Find(link.Get(1));
    Times changes{0};
    while (changes.size() < 6)
    {
        changes.push_back(schedule->GetNextChange(changes.back() * MS) / MS);
    }
    EXPECT_EQ(changes, (Times{0, 1000, 3000, 4000, 5000, 6000}));
    EXPECT_EQ(schedule->GetState(3999 * MS).bitRate, 1e6);
    EXPECT_EQ(schedule->GetState(4000 * MS).bitRate, 2e6);
    EXPECT_DOUBLE_EQ(schedule->GetTrace()->CountBits(500 * MS, 7000 * MS), 10.5e6);
}

TEST_F(LinkTest, APacketLeavesAtTheRatesThatItMeets)
{
    LlmTopologyHelper::AddLinkTrace(link, Save("time_s,rate_mbps\n0,1\n0.015,10\n"));
    SendAt(0);
    SendAt(0); // Half at each rate
    SendAt(100 * MS, 1250, 1);
    EXPECT_EQ(Run(), (Times{15 * MS, 20 * MS + MS / 2, 106 * MS}));
}

TEST_F(LinkTest, ATinyRateEndsWhenTheLinkRecovers)
{
    LlmTopologyHelper::AddLinkTrace(link, Save("time_s,rate_mbps\n0,0.000001\n3000,1\n"));
    SendAt(0); // 3,000 bits leave before the change
    SendAt(0);
    EXPECT_EQ(Run(), (Times{3'000'012 * MS, 3'000'022 * MS}));
}

TEST_F(LinkTest, ARateOfZeroIsAnOutage)
{
    LlmTopologyHelper::AddLinkTrace(link, Save("time_s,rate_mbps\n0,10\n1,0\n2,10\n"));
    for (const int64_t time : {990, 999, 1500, 2000})
    {
        SendAt(time * MS);
    }
    EXPECT_EQ(Run(), (Times{996 * MS, 2006 * MS}));
}

TEST_F(LinkTest, AFallingDelayKeepsTheOrder)
{
    LlmTopologyHelper::AddLinkTrace(link, Save("time_s,rate_mbps,delay_ms\n0,10,100\n0.01,10,2\n"));
    SendAt(0);
    SendAt(20 * MS, 125);
    SendAt(20 * MS, 250, 1); // The other way need not wait
    SendAt(200 * MS, 500);
    EXPECT_EQ(Run(), (Times{22 * MS + MS / 5, 101 * MS, 101 * MS, 202 * MS + 2 * MS / 5}));
    EXPECT_EQ(sizes, (std::vector<uint32_t>{250, 1250, 125, 500}));
}

TEST_F(LinkTest, ATracesLossAddsToTheDevicesOwn)
{
    const auto own = CreateObject<RateErrorModel>();
    own->SetUnit(RateErrorModel::ERROR_UNIT_PACKET);
    own->SetRate(0.5);
    own->AssignStreams(0);
    link.Get(1)->SetAttribute("ReceiveErrorModel", PointerValue(own));
    LlmTopologyHelper::AddLinkTrace(link, Save("time_s,rate_mbps,loss\n0,100,0.2\n"), Time(0), 1);
    for (int64_t i = 0; i < 4000; ++i)
    {
        SendAt(i * MS);
    }
    EXPECT_NEAR(Run().size(), 4000 * 0.8 * 0.5, 4 * 31); // Four standard deviations
}

TEST_F(LinkTest, MahimahiHoldsPacketsUntilTheirChances)
{
    // The line for time 0 adds a chance at 1000.
    LlmTopologyHelper::AddLinkTrace(link, Save("0\n10\n10\r\n\n1000\n"));
    for (int i = 0; i < 5; ++i)
    {
        SendAt(0, 1502);
    }
    const std::vector<double> expected{14.5, 15, 1004.5, 1005, 1014.5};
    ASSERT_EQ(Run().size(), expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i)
    {
        EXPECT_NEAR(arrivals[i], expected[i] * MS, 100);
    }
}

TEST_F(LinkTest, TablesAreReadAsPeopleSaveThem)
{
    const auto trace = llm::ReadLinkTrace(
        Save("\xef\xbb\xbf# On a train\r\nRate (Mbps);Time (s);rtt\r\n2,5;1;7\r\n4;1,5;7\r\n"),
        Time(0));
    EXPECT_EQ(trace->GetState(0).bitRate, 2.5e6);
    EXPECT_EQ(trace->GetNextChange(0), 1500 * MS);
    EXPECT_EQ(trace->GetState(Hours(1).GetTimeStep()).bitRate, 4e6);
    const auto warnings = LlmTakeWarnings();
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_NE(warnings[0].find("'rtt' is not read"), std::string::npos);
}

TEST_F(LinkTest, BadTracesAreRefusedWithTheirCause)
{
    const std::string header = "time_s,rate_mbps\n";
    for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
             {"", "empty"},
             {header, "no rows"},
             {"0,10\n1,5\n", "needs the header"},
             {"time_s,rate_kbps\n0,1\n", "rate_mbps"},
             {header + "0,-1\n", "line 2, column rate_mbps: '-1' is negative"},
             {header + "0,nan\n", "not a number"},
             {header + "0,1e9\n", "above the limit"},
             {header + "2,1\n1,1\n", "line 3, column time_s: '1' is not later"},
             {header + "1700000000,1\n", "from the start of the run"},
             {"time_s,rate_mbps,loss\n0,1,2\n", "above the limit of 1"},
             {"time_s,rate_mbps,loss %\n0,1,0.5\n", "percent"},
             {"0\n0\n", "must be above 0"},
             {"5\n4\n", "line 2, column 1: '4' is earlier"},
             {"5\n6.5\n", "not a whole number"},
             {"99999999999999999999999\n", "not a whole number"}})
    {
        EXPECT_NE(GetRefusal(text).find(cause), std::string::npos) << GetRefusal(text);
    }
    EXPECT_NE(GetRefusal(header + "0,1\n2,1\n", Seconds(2)).find("period"), std::string::npos);
    LlmTopologyHelper::AddLinkTrace(link, Save("1\n"));
    EXPECT_THROW(LlmTopologyHelper::AddLinkTrace(link, path), LlmError);
    EXPECT_THROW(LlmTopologyHelper::AddLinkTrace({link.Get(0)}, path), LlmError);
}
