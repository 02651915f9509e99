#include "python/rebinding.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <span>

#include "support/error.h"

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers
namespace ocl {
namespace {

dl_phdr_info loaded_library(std::string_view name) {
  std::pair<std::string_view, dl_phdr_info> search = {name, {}};
  const auto matches = [](dl_phdr_info* library, size_t /*size*/, void* state) -> int {
    auto& [wanted, found] = *static_cast<decltype(search)*>(state);
    found = *library;
    return std::string_view(library->dlpi_name).ends_with(wanted) ? 1 : 0;
  };
  require(dl_iterate_phdr(matches, &search) != 0, "{} is not loaded", name);
  return search.second;
}

std::span<const Elf64_Phdr> segments_of(const dl_phdr_info& library) {
  return {library.dlpi_phdr, library.dlpi_phnum};
}

std::map<int64_t, uint64_t> dynamic_section_of(const dl_phdr_info& library) {
  std::map<int64_t, uint64_t> values;
  for (const Elf64_Phdr& segment : segments_of(library)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(library.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) values[entry->d_tag] = entry->d_un.d_val;
  }
  return values;
}

// The loader protects the whole pages of the RELRO segment once it has relocated them.
void write_slot(const dl_phdr_info& library, uintptr_t slot, void* value) {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  const bool is_protected = std::ranges::any_of(segments_of(library), [&](const Elf64_Phdr& it) {
    const uintptr_t start = library.dlpi_addr + it.p_vaddr;
    return it.p_type == PT_GNU_RELRO && start <= slot &&
           slot < (start + it.p_memsz) / page_size * page_size;
  });
  const auto protect = [&](int access) {
    void* const page = reinterpret_cast<void*>(slot / page_size * page_size);
    require(!is_protected || mprotect(page, page_size, access) == 0,
            "the system does not let {} be rebound", library.dlpi_name);
  };
  protect(PROT_READ | PROT_WRITE);
  *reinterpret_cast<void**>(slot) = value;
  protect(PROT_READ);
}

}  // namespace

void rebind_import(std::string_view library, std::string_view symbol, void* replacement) {
  const dl_phdr_info loaded = loaded_library(library);
  auto dynamic = dynamic_section_of(loaded);
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  int slots = 0;
  // A build with -fno-plt has its calls in the second table.
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    const std::span relocations(reinterpret_cast<const Elf64_Rela*>(dynamic[table]),
                                dynamic[size] / sizeof(Elf64_Rela));
    for (const Elf64_Rela& relocation : relocations) {
      if (names + symbols[ELF64_R_SYM(relocation.r_info)].st_name != symbol) continue;
      write_slot(loaded, loaded.dlpi_addr + relocation.r_offset, replacement);
      ++slots;
    }
  }
  require(slots > 0, "{} does not import {}", library, symbol);
}

}  // namespace ocl
// NOLINTEND(performance-no-int-to-ptr)
