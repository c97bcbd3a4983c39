// The input is a PyTorch checkpoint of the legacy kind, which has no checksums, from its main
// pickle on.
#include "archive_checks.h"

void plica::testing::fuzz(std::string_view input) {
  // The pickles of the magic number, the version, and no facts about the machine.
  const std::string start = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}.";
  const std::string path = file_of(start + std::string(input));
  Archive archive;
  if (!accepts([&] { archive = input.size() % 2 == 0 ? open_archive(path) : load_archive(path); }))
    return;
  for (const std::string& name : archive.names()) check_member(archive.member(name));
}
