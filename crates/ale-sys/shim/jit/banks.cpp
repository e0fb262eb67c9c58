#include "banks.hpp"

#include <iterator>
#include <type_traits>
#include <typeinfo>

#include "ale/emucore/Cart2K.hxx"
#include "ale/emucore/Cart4K.hxx"
#include "ale/emucore/CartDPC.hxx"
#include "ale/emucore/CartE0.hxx"
#include "ale/emucore/CartE7.hxx"
#include "ale/emucore/CartF6.hxx"
#include "ale/emucore/CartF6SC.hxx"
#include "ale/emucore/CartF8.hxx"
#include "ale/emucore/CartF8SC.hxx"
#include "ale/emucore/CartFE.hxx"
#include "ale/emucore/System.hxx"

namespace srex::jit {
namespace {

using namespace ale::stella;

template <class Kind>
int number(Kind& cartridge) {
  return cartridge.Kind::bank();
}
int number(CartridgeE0& c) { return c.myCurrentSlice[0] | c.myCurrentSlice[1] << 3 | c.myCurrentSlice[2] << 6; }
int number(CartridgeE7& c) { return c.myCurrentSlice[0] | c.myCurrentRAM << 3; }

template <class Kind>
void show(Kind& cartridge, int number) {
  cartridge.bank(number);
}
void show(CartridgeE0& c, int number) {
  if (c.myCurrentSlice[0] != number % 8) c.segmentZero(number % 8);
  if (c.myCurrentSlice[1] != number / 8 % 8) c.segmentOne(number / 8 % 8);
  if (c.myCurrentSlice[2] != number / 64) c.segmentTwo(number / 64);
}
void show(CartridgeE7& c, int number) { c.bank(number % 8), c.bankRAM(number / 8); }

template <class Kind>
const auto& image_of(const Kind& cartridge) {
  return cartridge.myImage;
}
const auto& image_of(const CartridgeDPC& cartridge) { return cartridge.myProgramImage; }

}  // namespace

template <class Kind>
bool Banks::adopt() {
  if (typeid(cartridge) != typeid(Kind)) return false;
  number_of = [](Cartridge& any) { return number(static_cast<Kind&>(any)); };
  switch_to = [](Cartridge& any, int number) { show(static_cast<Kind&>(any), number); };
  const auto& bytes = image_of(static_cast<Kind&>(cartridge));
  image = std::begin(bytes), image_end = std::end(bytes);
  is_dpc = std::is_same_v<Kind, CartridgeDPC>, is_fe = std::is_same_v<Kind, CartridgeFE>;
  return true;
}

Banks::Banks(System& system, Cartridge& cartridge) : cartridge(cartridge), system(system) {
  adopt<Cartridge2K>() || adopt<Cartridge4K>() || adopt<CartridgeF8>() || adopt<CartridgeF6>() ||
      adopt<CartridgeF8SC>() || adopt<CartridgeF6SC>() || adopt<CartridgeE0>() || adopt<CartridgeE7>() ||
      adopt<CartridgeDPC>() || adopt<CartridgeFE>();
}

void Banks::describe(int number, Mapping& mapping) {
  mapping.number = number, mapping.lines = is_fe ? 2 * kAddressLines + 1 : kAddressLines;
  select(number);
  for (int offset = 0, run = 0; offset < Mapping::kSize; offset++) {
    const int address = Mapping::kSize + offset;
    const uint8_t* page = system.myPageAccessTable[address / kPage].directPeekBase;
    if (page >= image && page < image_end) {
      mapping.bytes[0][offset] = page[offset % kPage], mapping.after[offset] = number;
    } else if (is_dpc && offset >= Mapping::kLastPage) {
      const bool switches = offset == 0xff8 || offset == 0xff9;
      mapping.bytes[0][offset] = image[number * Mapping::kSize + offset];
      mapping.after[offset] = switches ? Mapping::kVaries : Mapping::kCounted;
    } else if (is_fe || offset >= Mapping::kLastPage) {
      mapping.bytes[0][offset] = cartridge.peek(address), mapping.after[offset] = current();
      if (is_fe) mapping.bytes[1][offset] = cartridge.peek(address + kAddressLines + 1);
      select(number);
    } else {
      mapping.after[offset] = Mapping::kVaries;
    }
    run = mapping.is_constant(address) ? run + 1 : 0;
    if (run > mapping.size) mapping.first = offset + 1 - run, mapping.size = run;
  }
}

}  // namespace srex::jit
