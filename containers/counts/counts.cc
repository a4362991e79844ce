#include "counts.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "checks.h"
#include "mutants.h"

namespace counts {
namespace {

using std::to_string;

std::string hex(uint64_t number) {
  char digits[16];
  return {digits, std::to_chars(digits, digits + sizeof digits, number, 16).ptr};
}

std::string escaped(std::string_view text) {
  std::string field;
  for (const char letter : text) {
    switch (letter) {
      case '\\': field += "\\\\"; break;
      case '\t': field += "\\t"; break;
      case '\n': field += "\\n"; break;
      default: field += letter;
    }
  }
  return field;
}

std::string row(std::initializer_list<std::string_view> fields) {
  std::string line;
  for (const std::string_view field : fields) line.append(field).push_back('\t');
  line.back() = '\n';
  return line;
}

Id intern(std::map<std::string, Id>& known, const std::string& fields) {
  return known.emplace(fields, known.size()).first->second;
}

// Every file stays open to the end, and a suite may run more programs than the usual limit allows.
int open_for_reading(const std::string& path) {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
  const int descriptor = open(path.c_str(), kFlags);
  if (descriptor >= 0 || errno != EMFILE) return descriptor;
  rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return open(path.c_str(), kFlags);
}

// The time of the inode's last change is no guide here, since a rename or a deletion moves it too.
bool was_rewritten(int descriptor, const struct stat& before) {
  struct stat now = {};
  fstat(descriptor, &now);
  return now.st_size != before.st_size || now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != before.st_mtim.tv_nsec;
}

long milliseconds_of_children() {
  rusage usage = {};
  getrusage(RUSAGE_CHILDREN, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

}  // namespace

std::string host_program(pid_t pid) {
  char path[PATH_MAX];
  const ssize_t size = readlink(("/proc/" + to_string(pid) + "/exe").c_str(), path, sizeof path);
  return size < 0 ? "" : std::string(path, size);
}

Report::Report(std::string folder) : folder_(std::move(folder)) {}

Id Report::process(const std::vector<std::string>& arguments) {
  std::string fields;
  for (const std::string& argument : arguments) fields += "\t" + escaped(argument);
  return intern(processes_, fields);
}

Id Report::test(const std::string& name) { return name.empty() ? kNone : intern(tests_, escaped(name)); }

Id Report::file(const std::string& path, const std::string& readable) {
  File file;
  file.path = path;
  const std::string& place = readable.empty() ? path : readable;
  file.descriptor = open_for_reading(place);
  fstat(file.descriptor, &file.status);
  const auto [known, is_new] = known_files_.try_emplace({path, version_of(file.status)}, files_.size());
  if (!is_new) {
    if (file.descriptor >= 0) close(file.descriptor);
    return known->second;
  }
  // The descriptor outlives a deletion. But `cp` writes into the same inode, and the counts would then get the
  // function names of the next program.
  if (!folder_.empty() && access(place.c_str(), W_OK) == 0) {
    file.kept_in_advance = keep(folder_, path, file.descriptor, version_of(file.status), false);
  }
  return add_file(std::move(file));
}

Id Report::generated(pid_t pid) {
  File file;
  file.path = "<generated>";
  file.names = read_perf_map(pid);
  return add_file(std::move(file));
}

Id Report::vdso() {
  if (vdso_ == kNone) {
    File file;
    file.path = "<vdso>";
    vdso_ = add_file(std::move(file));
  }
  return vdso_;
}

void Report::add(const Executed& executed) {
  if (executed.count == 0) return;
  File& file = files_.at(executed.file);
  const int kind = kind_of(executed);
  if (executed.is_unfinished) {
    file.unfinished[kind] += executed.count;
    return;
  }
  if (file.totals.size() < kinds_.size()) file.totals.resize(kinds_.size());
  file.totals[kind] += executed.count;
  if (!executed.has_site) return;
  Site& site = file.sites[{executed.offset, kind}];
  site.count += executed.count;
  if (executed.first_reached < site.first_reached) {
    site = {site.count, executed.process, executed.test, executed.first_reached};
  }
}

void Report::add(const Crash& crash) {
  if (crash.file != kNone) files_.at(crash.file).needs_lines = true;
  crashes_.push_back(crash);
}

void Report::add(const Breach& breach) {
  const std::string details = breach.what + "\t" + fields_of(breach.entry) + "\t" + fields_of(breach.ret) + "\t" +
                              fields_of(breach.call) + (breach.is_direct ? "\tdirect" : "\tindirect");
  add_finding("breach", breach.culprit, details, details);
}

void Report::add(const Overrun& overrun) {
  const std::string details = (overrun.is_store ? "store\t" : "load\t") + to_string(overrun.size) + "\t" +
                              to_string(overrun.block_size) + "\t" + to_string(overrun.position);
  add_finding("overrun", overrun.culprit, details, fields_of(overrun.culprit.position));
}

void Report::add(const Outlet& outlet) {
  Lanes& lanes = files_.at(outlet.position.file).outlets[{outlet.position.offset, outlet.kind, outlet.identity}];
  lanes = std::max(lanes, outlet.lanes);
}

void Report::add(const Mutant& mutant) {
  if (mutant.kind == MUTANT_NONE) return;
  finding_rows_ += row({"mutant", mutant.has_changed ? "changed" : "unchanged"});
  if (has_run_out_of_time()) finding_rows_ += row({"mutant", "timeout"});
}

std::string Report::fields_of(const Position& position) {
  if (position.file != kNone) files_.at(position.file).needs_names = true;
  return to_string(position.file) + "\t" + hex(position.offset);
}

void Report::add_finding(std::string_view kind, const Culprit& culprit, const std::string& details,
                         const std::string& key) {
  if (!finding_keys_.insert(key).second) return;
  if (culprit.position.file != kNone) files_.at(culprit.position.file).needs_lines = true;
  finding_rows_ += row({kind, fields_of(culprit.position), escaped(culprit.mnemonic), to_string(culprit.process),
                        to_string(culprit.test), details});
}

std::string Report::write(bool exact) {
  std::string text = row({"format", "1"});
  for (const auto& [arguments, id] : processes_) text += row({"process", to_string(id) + arguments});
  for (const auto& [name, id] : tests_) text += row({"test", to_string(id), name});
  for (Id id = 0; id < static_cast<Id>(files_.size()); ++id) text += file_row(id) + count_rows(id) + outlet_rows(id);
  for (const Crash& crash : crashes_) {
    text += row({"crash", to_string(crash.process), to_string(crash.signal), to_string(crash.file), hex(crash.offset),
                 hexadecimal(crash.bytes), escaped(crash.mnemonic), hex(crash.address), to_string(crash.alignment),
                 escaped(crash.program), escaped(crash.parent) + (crash.cause.empty() ? "" : "\t" + crash.cause)});
  }
  text += finding_rows_;
  for (const Id process : killed_) text += row({"killed", to_string(process)});
  if (std::ranges::any_of(files_, &File::is_probed)) text += row({"cpu", to_string(milliseconds_of_children())});
  text += row({"end", exact ? "exact" : "lower-bound"});
  const std::string path = folder_ + "/code.tsv";
  return replace_file(path, text) ? "" : "cannot write " + path + ": " + strerror(errno);
}

Id Report::add_file(File file) {
  files_.push_back(std::move(file));
  return files_.size() - 1;
}

int Report::kind_of(const Executed& executed) {
  // The key's buffer is used again, since this runs once for each instruction of each process.
  kind_sought_.assign(executed.mnemonic).append(1, '\t').append(executed.sets);
  const auto [known, is_new] = kind_numbers_.try_emplace(kind_sought_, kinds_.size());
  if (is_new) kinds_.push_back(kind_sought_);
  return known->second;
}

KeptFiles Report::kept_files_of(const File& file) const {
  if (file.descriptor < 0 || (!file.needs_lines && !file.needs_names && file.sites.empty())) return {};
  const bool is_enough = !file.kept_in_advance.file.empty() && !file.needs_lines;
  if (is_enough || was_rewritten(file.descriptor, file.status)) return file.kept_in_advance;
  return keep(folder_, file.path, file.descriptor, version_of(file.status), file.needs_lines);
}

std::string Report::file_row(Id id) const {
  const File& file = files_[id];
  const KeptFiles kept = kept_files_of(file);
  return row({"file", to_string(id), escaped(file.path), kept.file, kept.debug_file});
}

std::string Report::count_rows(Id id) const {
  const File& file = files_[id];
  const std::string number = to_string(id);
  std::string rows = file.watched ? row({"watched", number, names_of_checks(file.watched)}) : "";
  for (const GeneratedName& name : file.names) {
    rows += row({"name", number, hex(name.start), hex(name.size), escaped(name.name)});
  }
  for (size_t kind = 0; kind < file.totals.size(); ++kind) {
    if (file.totals[kind]) rows += row({"total", number, kinds_[kind], to_string(file.totals[kind])});
  }
  for (const auto& [where, site] : file.sites) {
    const auto [offset, kind] = where;
    rows += row({"site", number, hex(offset), kinds_[kind], to_string(site.count), to_string(site.process),
                 to_string(site.test)});
  }
  for (const auto& [kind, count] : file.unfinished) rows += row({"unfinished", number, kinds_[kind], to_string(count)});
  return rows;
}

std::string Report::outlet_rows(Id id) const {
  constexpr const char* kLanes[] = {"", "same", "unknown", "varied"};
  const File& file = files_[id];
  if (!file.is_probed || file.sites.empty()) return "";
  const std::string number = to_string(id);
  // The descriptor of a file that was overwritten would give the identity of the next program.
  if (file.descriptor >= 0 && was_rewritten(file.descriptor, file.status)) return "";
  const bool is_generated = file.path == "<generated>";
  std::string rows = row({"probed", number, hex(is_generated ? MUTANT_NAMELESS : identity_of(file.descriptor))});
  for (const auto& [where, lanes] : file.outlets) {
    const auto [offset, kind, identity] = where;
    rows += row({"outlet", number, hex(offset), name_of_outlet(kind), kLanes[lanes % std::size(kLanes)], hex(identity)});
  }
  return rows;
}

// Each line is "START SIZE NAME", with hexadecimal numbers. The code of any other line stays nameless.
std::vector<Report::GeneratedName> Report::read_perf_map(pid_t pid) {
  std::vector<GeneratedName> names;
  FILE* map = fopen(("/tmp/perf-" + to_string(pid) + ".map").c_str(), "re");
  if (!map) return names;
  char* line = nullptr;
  for (size_t room = 0; getline(&line, &room, map) > 0;) {
    uint64_t start = 0;
    uint64_t size = 0;
    int name_at = 0;
    if (sscanf(line, "%" SCNx64 " %" SCNx64 " %n", &start, &size, &name_at) != 2) continue;
    const std::string name(line + name_at, strcspn(line + name_at, "\r\n"));
    if (name_at && !name.empty()) names.push_back({start, size, name});
  }
  free(line);
  fclose(map);
  return names;
}

}  // namespace counts
