// linked_xclbin MHZ: prints an xclbin that holds only clocks, laid out by XRT's own header.
#include <xrt/xclbin.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

int main(int /*argc*/, char** argv) {
  static struct {
    axlf top;
    axlf_section_header second_section;
    clock_freq_topology clocks;
    clock_freq second_clock;
  } file;
  std::strcpy(file.top.m_magic, "xclbin2");
  file.top.m_header.m_numSections = 2;
  file.top.m_sections[0].m_sectionKind = BITSTREAM;
  file.second_section.m_sectionKind = CLOCK_FREQ_TOPOLOGY;
  file.second_section.m_sectionOffset = sizeof file.top + sizeof file.second_section;
  file.second_section.m_sectionSize = sizeof file.clocks + sizeof file.second_clock;
  file.clocks.m_count = 2;
  file.clocks.m_clock_freq[0].m_type = CT_SYSTEM;
  file.clocks.m_clock_freq[0].m_freq_Mhz = 403;
  file.second_clock.m_type = CT_DATA;
  file.second_clock.m_freq_Mhz = std::atoi(argv[1]);
  return std::fwrite(&file, sizeof file, 1, stdout) == 1 ? 0 : 1;
}
