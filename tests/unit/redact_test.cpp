#include "machine/snapshot/redact.hpp"

#include <gtest/gtest.h>

#include "machine/snapshot/snapshot.hpp"
#include "probe/system/privacy.hpp"
#include "support.hpp"

namespace gpuready::redact_test {

Redactor redactor_for(Machine& machine) {
  machine.gpus = {Gpu{.uuid = "GPU-9f1c22d0-5b7e-41aa-8d3c-0123456789ab"}};
  machine.python = Python{.prefix = "/srv/Falcon merger/venv"};
  PrivateNames names = private_names(Environment(), tables(), "");
  names.users = {"taro"};
  names.hosts = {"lab7.example.org"};
  return {machine, names};
}

TEST(Redactor, TextGetsTheStandInsOfTheFacts) {
  Machine machine;
  Redactor redactor = redactor_for(machine);
  EXPECT_EQ(redactor.text("in /srv/Falcon merger/venv on GPU-9f1c22d0-5b7e-41aa-8d3c-0123456789ab"),
            "in " + machine.python->prefix + " on " + machine.gpus->front().uuid);
}

TEST(Redactor, AMessageLosesItsPrivateValuesAndKeepsOurWords) {
  const auto about = [](const Message& value) {
    return Message("test.about", "zebras near {what}", {{"what", value}});
  };
  Machine machine{.unknowns = {{about(verbatim("/work/heron plan/gcc")), about(about(verbatim("heron of taro")))}}};
  redactor_for(machine);
  const std::string text = write_snapshot({.machine = machine});
  for (const char* name : {"heron", "plan", "taro"}) EXPECT_FALSE(contains(text, name)) << text;
  const Unknown read = find_snapshot(text).value().machine.unknowns.at(0);
  EXPECT_EQ(read.fact.id(), "test.about");
  EXPECT_EQ(read.reason.english(), "zebras near zebras near *** of user");
}

TEST(Redactor, TextLosesWhatIsPrivate) {
  Machine machine;
  Redactor redactor = redactor_for(machine);
  for (const char* text : {
           "  File \"/work/heron plan/train.py\", line 3, in <module>",
           "|    0   N/A  N/A      4242    C+G   ...ents\\heron\\viewer.exe      N/A      |",
           "|    0   N/A  N/A      4242      C   heron                         300MiB |",
           "        Process ID                        : 7\n            Name                          : heron job",
           "    Serial Number                         : heron1324",
           "<serial>heron1324</serial>",
           "Generating 'C:\\Users\\x\\heron one\\report1.nsys-rep'",
           "==PROF== Connected to process 7 (/opt/heron/a.out)",
           "Processing [heron.sqlite] with [/opt/nvidia/reports/cuda_gpu_kern_sum.py]...",
           "see https://heron.example/x, ./heron/run or heron/src/kernel.cu(3)",
           "falcon_job of taro on lab7 failed in /srv/Falcon merger",
       }) {
    const std::string clean = lower(redactor.text(text));
    for (const char* name : {"heron", "falcon", "merger", "taro", "lab7"}) EXPECT_FALSE(contains(clean, name)) << clean;
  }
}

TEST(Redactor, TextKeepsWhatIsPublic) {
  Machine machine;
  Redactor redactor = redactor_for(machine);
  for (const char* text : {
           "| N/A   34C    P0    70W /  700W |       1MiB /  81559MiB |      0%      Default |",
           "    Product Name                          : NVIDIA H100 80GB HBM3",
           "  File \"/usr/lib/python3.11/site-packages/torch/cuda/memory.py\", line 3, in _lazy_init",
           "RuntimeError: CUDA error: no kernel image is available for execution on the device",
           "libcudart.so.12: cannot open shared object file; 2900.5 GB/s, 12/30/2026, and/or",
           "99.0,1200,4,\"void step<float>(float *, int)\",dram__bytes.sum.per_second,Gbyte/s",
       })
    EXPECT_EQ(redactor.text(text), text);
}

TEST(Redactor, AFrameworkOfTheTablesKeepsItsNames) {
  const std::string text = "/opt/lib/site-packages/heron_core/egret/ops.so /opt/heron-gpu/heron.so";
  Machine machine;
  EXPECT_FALSE(contains(Redactor(machine, {}).text(text), "heron"));
  EXPECT_FALSE(contains(Redactor(machine, {}).text(text), "egret"));
  const PrivateNames names{.public_words = {"opt lib site packages ops so"},
                           .public_modules = {"heron_core"},
                           .public_packages = {"heron-gpu*"}};
  EXPECT_EQ(Redactor(machine, names).text(text), text);
}

}  // namespace gpuready::redact_test
