const areas = import.meta.glob<Record<string, string>>('./en/*.json', { eager: true, import: 'default' });

export default Object.fromEntries(Object.values(areas).flatMap((area) => Object.entries(area)));
