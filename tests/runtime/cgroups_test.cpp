// A folder stands for /proc and /sys.
#include "runtime/cgroups.h"

#include <fstream>
#include <utility>

#include "runtime/environment.h"
#include "support/folder.h"

namespace plica::testing {
namespace {

class Cgroups : public InFolder {
 protected:
  using Limits = std::pair<Index, Index>;
  static constexpr Index kNone = std::numeric_limits<Index>::max();

  void put(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((folder / path).parent_path());
    std::ofstream(folder / path) << text << '\n';
  }

  Limits limits() const {
    const CgroupLimits found = cgroup_limits(folder);
    return {found.cores, found.memory};
  }
};

TEST_F(Cgroups, OfVersion2GiveTheTightestLimitsOfAnyAncestor) {
  put("proc/self/cgroup", "0::/pods/pod:1/job");
  put("proc/self/mountinfo",
      "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
      "30 21 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate");
  put("sys/fs/cgroup/pods/pod:1/job/cpu.max", "max 100000");
  put("sys/fs/cgroup/pods/pod:1/job/memory.max", "max");
  put("sys/fs/cgroup/pods/other/cpu.max", "1000 100000");
  EXPECT_EQ(limits(), Limits(kNone, kNone));
  put("sys/fs/cgroup/pods/cpu.max", "200000 100000");
  put("sys/fs/cgroup/pods/memory.max", "8000000000");
  put("sys/fs/cgroup/pods/pod:1/cpu.max", "800000 100000");
  put("sys/fs/cgroup/pods/pod:1/memory.max", "5000000000");
  EXPECT_EQ(limits(), Limits(2, 5000000000));
  put("sys/fs/cgroup/pods/pod:1/job/cpu.max", "5000 100000");
  EXPECT_EQ(limits(), Limits(1, 5000000000));
}

TEST_F(Cgroups, OfAContainerLieAtTheMountPoint) {
  put("proc/self/cgroup", "0::/");
  put("proc/self/mountinfo", "30 21 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw");
  put("sys/fs/cgroup/cpu.max", "250000 100000");
  put("sys/fs/cgroup/memory.max", "536870912");
  EXPECT_EQ(limits(), Limits(3, 536870912));
}

TEST_F(Cgroups, OfVersion1HaveAHierarchyForEachController) {
  put("proc/self/cgroup", "5:cpuset:/x\n4:memory:/a\\x2db/m\n3:cpu,cpuacct:/docker/7/inner\n0::/");
  put("proc/self/mountinfo",
      "31 30 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
      "32 30 0:28 /docker/7 /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
      "33 30 0:28 /docker/77 /cg/others rw - cgroup cgroup rw,cpu,cpuacct\n"
      "34 30 0:29 /a\\134x2db /cg/my\\040memory rw - cgroup cgroup rw,memory\n"
      "35 30 0:30 / /cg/unified rw - cgroup2 cgroup2 rw");
  for (const std::string cgroup : {"cg/cpu,cpuacct", "cg/cpu,cpuacct/inner", "cg/others"}) {
    put(cgroup + "/cpu.cfs_quota_us", cgroup == "cg/others" ? "1000" : "-1");
    put(cgroup + "/cpu.cfs_period_us", "50000");
  }
  put("cg/my memory/memory.limit_in_bytes", "9223372036854771712");
  put("cg/my memory/m/memory.limit_in_bytes", "1073741824");
  EXPECT_EQ(limits(), Limits(kNone, 1073741824));
  put("cg/cpu,cpuacct/cpu.cfs_quota_us", "200000");
  EXPECT_EQ(limits(), Limits(4, 1073741824));
  put("cg/cpu,cpuacct/inner/cpu.cfs_quota_us", "100000");
  EXPECT_EQ(limits(), Limits(2, 1073741824));
}

TEST_F(Cgroups, ThatCannotBeReadSetNoLimit) {
  EXPECT_EQ(limits(), Limits(kNone, kNone));
  put("proc/self/cgroup", "nonsense\n0::/");
  put("proc/self/mountinfo", " - cgroup\n30 21 0:26 / /cg rw - cgroup2 cgroup rw");
  put("cg/cpu.max", "100000 0");
  put("cg/memory.max", "");
  EXPECT_EQ(limits(), Limits(kNone, kNone));
}

TEST_F(Cgroups, BoundTheMemoryOfThisProcess) {
  EXPECT_GT(memory_limit(), 0);
  EXPECT_LE(memory_limit(), physical_memory());
  EXPECT_LE(memory_limit(), cgroup_limits().memory);
}

}  // namespace
}  // namespace plica::testing
