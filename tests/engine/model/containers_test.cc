#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <thread>

#include "engine/model/list.h"
#include "engine/model/text.h"

namespace sluice {
namespace {

TEST(Text, HoldsAnyBytesOnBothSidesOfTheInlineLimit) {
  for (std::size_t size = 0; size <= 40; ++size) {
    std::string bytes(size, 'x');
    if (size > 2) bytes[1] = '\0';
    Text text = bytes;
    const Text copy = text;
    const Text moved = std::move(text);
    EXPECT_EQ(copy.str(), bytes);
    EXPECT_EQ(moved.empty(), size == 0);
    EXPECT_EQ(moved, Text(bytes));
    EXPECT_NE(moved, Text(bytes + '\0'));
    EXPECT_LT(moved, Text(bytes + '\xff'));
  }
}

TEST(Text, SortsAsItsBytesDo) {
  std::vector<std::string> all;
  for (const std::size_t size : {0, 1, 7, 8, 9, 14, 15, 16}) {
    for (const std::string& end : {std::string(), std::string(1, '\0'), std::string("\xff")}) {
      all.push_back(std::string(size, 'a') + end);
    }
  }
  for (const std::string& a : all) {
    for (const std::string& b : all) EXPECT_TRUE((Text(a) <=> Text(b)) == (a <=> b)) << a << b;
  }
}

TEST(Text, ACopySharesLongBytesAndOutlivesTheOriginal) {
  auto original = std::make_unique<Text>("a text too long to be held in place");
  const Text copy = *original;
  EXPECT_EQ(copy.view().data(), original->view().data());
  original.reset();
  EXPECT_EQ(copy, "a text too long to be held in place");
}

TEST(List, CopiesShareElementsUntilOneIsEdited) {
  const List<int> original{1, 2, 3};
  List<int> edited = original;
  List<int> grown = original;
  List<int> shrunk = original;
  shrunk.erase_if([](int item) { return item == 7; });
  EXPECT_EQ(shrunk.begin(), original.begin());

  edited.edit()[0] = 9;
  grown.push_back(grown.front());
  shrunk.erase_if([](int item) { return item == 2; });
  EXPECT_EQ(original, (List<int>{1, 2, 3}));
  EXPECT_EQ(edited, (List<int>{9, 2, 3}));
  EXPECT_EQ(grown, (List<int>{1, 2, 3, 1}));
  EXPECT_EQ(shrunk, (List<int>{1, 3}));
}

TEST(List, DestroysEachElementOnceWhenCopiesLiveOnTwoThreads) {
  const auto token = std::make_shared<int>();
  {
    List<std::shared_ptr<int>> shared;
    for (int i = 0; i < 20; ++i) shared.push_back(token);
    const auto churn = [shared, &token] {
      for (int i = 0; i < 2000; ++i) List(shared).push_back(token);
    };
    const std::jthread other(churn);
    churn();
  }
  EXPECT_EQ(token.use_count(), 1);
}

TEST(List, PutNamedReplacesOrAppends) {
  struct Pet {
    Text name;
    int age = 0;
  };
  List<Pet> pets;
  for (const Pet& pet : {Pet{"cat", 1}, Pet{"ant", 2}, Pet{"cat", 3}}) put_named(pets, pet);
  EXPECT_EQ(pets.size(), 2);
  EXPECT_EQ(find_named(pets, "cat")->age, 3);
  EXPECT_EQ(find_named(pets, "dog"), nullptr);
}

TEST(Box, IsAnOptionalValueThatIsCopiedOnEdit) {
  Box<int> box;
  EXPECT_EQ(box.get(), nullptr);
  EXPECT_NE(box, Box<int>(0));
  box.edit() += 5;
  const Box<int> copy = box;
  EXPECT_EQ(copy.get(), box.get());
  box.edit() = 6;
  EXPECT_EQ(*copy, 5);
  EXPECT_EQ(*box, 6);
}

}  // namespace
}  // namespace sluice
